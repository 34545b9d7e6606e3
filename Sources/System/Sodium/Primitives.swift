import BiodBase64
import BiodCSodium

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

package func hmacSHA256(_ message: [UInt8], key: [UInt8]) -> [UInt8] {
  var (state, digest) = (crypto_auth_hmacsha256_state(), [UInt8](repeating: 0, count: 32))
  crypto_auth_hmacsha256_init(&state, key, key.count)
  crypto_auth_hmacsha256_update(&state, message, UInt64(message.count))
  crypto_auth_hmacsha256_final(&state, &digest)
  return digest
}

/// The first block of HKDF-SHA-256 (RFC 5869), which is 32 bytes. libsodium has a call for it only from 1.0.19.
package func hkdfSHA256(_ secret: [UInt8], salt: [UInt8] = [], info: String) -> [UInt8] {
  var extracted = hmacSHA256(secret, key: salt.isEmpty ? [UInt8](repeating: 0, count: 32) : salt)
  defer { wipe(&extracted) }
  return hmacSHA256(info.utf8 + [1], key: extracted)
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

/// Wipes what the calls that have returned left on this thread's stack.
package func wipeStack(bytes count: Int) { sodium_stackzero(count) }
