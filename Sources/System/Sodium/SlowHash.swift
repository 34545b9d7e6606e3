import BiodBase64
import BiodCSodium

/// Argon2id.
package enum SlowHash {
  package struct Cost: Sendable {
    /// For passcodes and passwords: 64 MiB and about a tenth of a second.
    package static let interactive: Cost = Cost(
      passes: crypto_pwhash_argon2id_opslimit_interactive(),
      bytes: crypto_pwhash_argon2id_memlimit_interactive())
    /// For a file, at which a thief can guess without limit: 256 MiB and about half a second.
    package static let moderate: Cost = Cost(
      passes: crypto_pwhash_argon2id_opslimit_moderate(), bytes: crypto_pwhash_argon2id_memlimit_moderate())

    fileprivate let passes: Int
    fileprivate let bytes: Int

    package init(passes: Int, bytes: Int) { (self.passes, self.bytes) = (passes, bytes) }
  }

  /// Nothing was hashed, so nothing is known about the secret.
  package struct NoMemory: Error, CustomStringConvertible {
    package let description: String = "there is too little free memory for Argon2id"

    package init() {}
  }

  package static let saltSize: Int = crypto_pwhash_argon2id_saltbytes()
  private static let digestSize = 32

  /// The salted hash in its standard text form.
  package static func make(_ secret: String, cost: Cost = .interactive) throws -> [UInt8] {
    prepareSodium()
    var hash = [CChar](repeating: 0, count: crypto_pwhash_strbytes())
    let result = crypto_pwhash_str_alg(
      &hash, secret, UInt64(secret.utf8.count), UInt64(cost.passes), cost.bytes,
      crypto_pwhash_alg_argon2id13())
    guard result == 0 else { throw NoMemory() }
    return hash.prefix { $0 != 0 }.map { UInt8(truncatingIfNeeded: $0) }
  }

  /// `hash` is from `make`: `$argon2id$v=19$m=KIB,t=PASSES,p=1$SALT$DIGEST`. libsodium's own check of that
  /// form gives the same answer for a wrong secret and for a lack of memory, so this hashes and compares.
  package static func matches(_ secret: String, hash: [UInt8]) throws -> Bool {
    let fields = hash.split(separator: UInt8(ascii: "$"))
    guard fields.count == 5, let salt = Base64.unpadded.decode(fields[3]), salt.count == saltSize,
      let digest = Base64.unpadded.decode(fields[4])
    else { return false }
    let numbers = String(decoding: fields[2], as: UTF8.self).split(separator: ",").compactMap {
      UInt32($0.dropFirst(2)).map(Int.init)
    }
    guard numbers.count == 3 else { return false }
    let cost = Cost(passes: numbers[1], bytes: numbers[0] * 1024)
    return secretsMatch(try key(from: secret, salt: salt, cost: cost), digest)
  }

  /// 32 bytes. `salt` has `saltSize` bytes.
  package static func key(from secret: String, salt: [UInt8], cost: Cost) throws -> [UInt8] {
    prepareSodium()
    var key = [UInt8](repeating: 0, count: digestSize)
    let result = crypto_pwhash(
      &key, UInt64(digestSize), secret, UInt64(secret.utf8.count), salt, UInt64(cost.passes), cost.bytes,
      crypto_pwhash_alg_argon2id13())
    guard result == 0 else { throw NoMemory() }
    return key
  }
}
