import CSodium

/// Argon2id at libsodium's interactive cost: 64 MiB and about a tenth of a second.
package enum SlowHash {
  /// The salted hash in its standard text form, or nil if the memory cannot be had.
  package static func make(_ secret: String) -> [UInt8]? {
    prepareSodium()
    var hash = [CChar](repeating: 0, count: crypto_pwhash_strbytes())
    let result = crypto_pwhash_str_alg(
      &hash, secret, UInt64(secret.utf8.count), UInt64(crypto_pwhash_argon2id_opslimit_interactive()),
      crypto_pwhash_argon2id_memlimit_interactive(), crypto_pwhash_alg_argon2id13())
    return result == 0 ? hash.prefix { $0 != 0 }.map { UInt8(truncatingIfNeeded: $0) } : nil
  }

  package static func matches(_ secret: String, hash: [UInt8]) -> Bool {
    prepareSodium()
    return crypto_pwhash_str_verify(String(decoding: hash, as: UTF8.self), secret, UInt64(secret.utf8.count))
      == 0
  }
}
