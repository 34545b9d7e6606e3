import CSodium

/// Argon2id.
package enum SlowHash {
  package struct Cost: Sendable {
    /// What every program uses: 64 MiB and about a tenth of a second.
    package static let interactive: Cost = Cost(
      passes: crypto_pwhash_argon2id_opslimit_interactive(),
      bytes: crypto_pwhash_argon2id_memlimit_interactive())

    fileprivate let passes: Int
    fileprivate let bytes: Int

    package init(passes: Int, bytes: Int) { (self.passes, self.bytes) = (passes, bytes) }
  }

  /// The salted hash in its standard text form, or nil if the memory cannot be had.
  package static func make(_ secret: String, cost: Cost = .interactive) -> [UInt8]? {
    prepareSodium()
    var hash = [CChar](repeating: 0, count: crypto_pwhash_strbytes())
    let result = crypto_pwhash_str_alg(
      &hash, secret, UInt64(secret.utf8.count), UInt64(cost.passes), cost.bytes,
      crypto_pwhash_alg_argon2id13())
    return result == 0 ? hash.prefix { $0 != 0 }.map { UInt8(truncatingIfNeeded: $0) } : nil
  }

  package static func matches(_ secret: String, hash: [UInt8]) -> Bool {
    prepareSodium()
    return crypto_pwhash_str_verify(String(decoding: hash, as: UTF8.self), secret, UInt64(secret.utf8.count))
      == 0
  }
}
