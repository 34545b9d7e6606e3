import BiodCSodium

/// The function of RFC 7748.
package enum X25519 {
  package static let size: Int = 32
  package static let basePoint: [UInt8] = [9] + repeatElement(0, count: 31)

  /// Nil if either has the wrong size, or the result is all zeros.
  package static func multiply(_ point: [UInt8], by scalar: [UInt8]) -> [UInt8]? {
    guard point.count == size, scalar.count == size else { return nil }
    prepareSodium()
    var result = [UInt8](repeating: 0, count: size)
    return crypto_scalarmult(&result, scalar, point) == 0 ? result : nil
  }
}

/// ChaCha20-Poly1305 (RFC 8439) with a nonce of zeros, for a key that seals only once.
package enum OneTimeBox {
  private static let nonce = [UInt8](repeating: 0, count: crypto_aead_chacha20poly1305_ietf_npubbytes())
  private static let keySize = crypto_aead_chacha20poly1305_ietf_keybytes()
  private static let tagSize = crypto_aead_chacha20poly1305_ietf_abytes()

  package static func seal(_ plain: [UInt8], key: [UInt8]) -> [UInt8]? {
    guard key.count == keySize else { return nil }
    var box = [UInt8](repeating: 0, count: plain.count + tagSize)
    crypto_aead_chacha20poly1305_ietf_encrypt(&box, nil, plain, UInt64(plain.count), nil, 0, nil, nonce, key)
    return box
  }

  package static func open(_ box: [UInt8], key: [UInt8]) -> [UInt8]? {
    guard key.count == keySize, box.count >= tagSize else { return nil }
    var plain = [UInt8](repeating: 0, count: box.count - tagSize)
    let result = crypto_aead_chacha20poly1305_ietf_decrypt(
      &plain, nil, nil, box, UInt64(box.count), nil, 0, nonce, key)
    return result == 0 ? plain : nil
  }
}
