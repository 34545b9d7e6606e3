import BiodCSodium

/// `crypto_secretbox`, with its random nonce in front, for a key that is itself kept in a sealed record.
package enum SecretBox {
  private static let keySize = Int(crypto_secretbox_KEYBYTES)
  private static let nonceSize = Int(crypto_secretbox_NONCEBYTES)
  private static let tagSize = Int(crypto_secretbox_MACBYTES)

  package static func newKey() -> [UInt8] { randomBytes(keySize) }

  /// Nil if that is no key.
  package static func seal(_ plain: [UInt8], key: [UInt8]) -> [UInt8]? {
    guard key.count == keySize else { return nil }
    let nonce = randomBytes(nonceSize)
    var cipher = [UInt8](repeating: 0, count: plain.count + tagSize)
    crypto_secretbox_easy(&cipher, plain, UInt64(plain.count), nonce, key)
    return nonce + cipher
  }

  package static func open(_ box: [UInt8], key: [UInt8]) -> [UInt8]? {
    guard key.count == keySize, box.count >= nonceSize + tagSize else { return nil }
    let cipher = Array(box[nonceSize...])
    var plain = [UInt8](repeating: 0, count: cipher.count - tagSize)
    return crypto_secretbox_open_easy(&plain, cipher, UInt64(cipher.count), box, key) == 0 ? plain : nil
  }
}
