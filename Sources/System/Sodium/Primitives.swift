import CSodium

/// libsodium picks its fastest code and opens its source of randomness once.
private let isReady: Bool = sodium_init() >= 0

func prepareSodium() { precondition(isReady, "libsodium cannot start") }

package func randomBytes(_ count: Int) -> [UInt8] {
  prepareSodium()
  var bytes = [UInt8](repeating: 0, count: count)
  randombytes_buf(&bytes, count)
  return bytes
}

package func sha256(_ bytes: [UInt8]) -> [UInt8] {
  var digest = [UInt8](repeating: 0, count: Int(crypto_hash_sha256_BYTES))
  crypto_hash_sha256(&digest, bytes, UInt64(bytes.count))
  return digest
}

/// Keyed BLAKE2b, of 32 bytes: a digest that only the key's holder can make or test a guess against.
package func keyedHash(_ bytes: [UInt8], key: [UInt8]) -> [UInt8] {
  prepareSodium()
  var digest = [UInt8](repeating: 0, count: 32)
  crypto_generichash(&digest, digest.count, bytes, UInt64(bytes.count), key, key.count)
  return digest
}

/// Compares in a time that says nothing about where they differ.
package func secretsMatch(_ one: [UInt8], _ other: [UInt8]) -> Bool {
  one.count == other.count && sodium_memcmp(one, other, one.count) == 0
}

/// 256 random bits, or fewer for an identifier, as text that is safe in a URL.
package func randomText(bytes count: Int = 32) -> String { Base64.url.encode(randomBytes(count)) }

package func wipe(_ bytes: inout [UInt8]) { sodium_memzero(&bytes, bytes.count) }

/// The forms of RFC 4648 that biod uses.
package enum Base64 {
  /// Padded, as in PEM and OpenSSH.
  case standard
  /// URL-safe and unpadded, as in JOSE.
  case url
  /// As in Argon2's hashes.
  case unpadded

  private var variant: Int32 {
    switch self {
    case .standard: sodium_base64_VARIANT_ORIGINAL
    case .url: sodium_base64_VARIANT_URLSAFE_NO_PADDING
    case .unpadded: sodium_base64_VARIANT_ORIGINAL_NO_PADDING
    }
  }

  package func encode(_ bytes: [UInt8]) -> String {
    let size = sodium_base64_encoded_len(bytes.count, variant)
    return String(unsafeUninitializedCapacity: size) { text in
      text.withMemoryRebound(to: CChar.self) {
        if let start = $0.baseAddress { sodium_bin2base64(start, size, bytes, bytes.count, variant) }
      }
      return size - 1
    }
  }

  /// Accepts only the canonical encoding.
  package func decode(_ text: ArraySlice<UInt8>) -> [UInt8]? {
    // libsodium 1.0.18 reads bytes past ASCII as digits.
    guard text.allSatisfy({ $0 < 0x80 }) else { return nil }
    var bytes = [UInt8](repeating: 0, count: text.count + 1)
    var count = 0
    let characters = text.map { CChar(truncatingIfNeeded: $0) }
    let result = sodium_base642bin(
      &bytes, bytes.count, characters, characters.count, nil, &count, nil, variant)
    return result == 0 ? Array(bytes[..<count]) : nil
  }

  package func decode(_ text: String) -> [UInt8]? { decode(ArraySlice(text.utf8)) }
}
