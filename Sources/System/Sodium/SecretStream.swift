import BiodCSodium

/// Messages sealed under a passphrase, so that none can be changed, dropped or moved unseen: libsodium's
/// secretstream, with a key from Argon2id. For one thread at a time.
package final class SecretStream {
  package static let prefixSize: Int = SlowHash.saltSize + crypto_secretstream_xchacha20poly1305_headerbytes()
  private static let overhead = crypto_secretstream_xchacha20poly1305_abytes()
  private static let lastTag = crypto_secretstream_xchacha20poly1305_tag_final()

  /// The salt and the stream's header, which its reader needs.
  package let prefix: [UInt8]
  private var state = crypto_secretstream_xchacha20poly1305_state()

  /// For sealing.
  package init(passphrase: String, cost: SlowHash.Cost) throws {
    let salt = randomBytes(SlowHash.saltSize)
    var key = try SlowHash.key(from: passphrase, salt: salt, cost: cost)
    defer { wipe(&key) }
    var header = [UInt8](repeating: 0, count: Self.prefixSize - salt.count)
    crypto_secretstream_xchacha20poly1305_init_push(&state, &header, key)
    prefix = salt + header
  }

  /// For opening. Nil if `prefix` has the wrong size.
  package init?(prefix: [UInt8], passphrase: String, cost: SlowHash.Cost) throws {
    guard prefix.count == Self.prefixSize else { return nil }
    self.prefix = prefix
    var key = try SlowHash.key(from: passphrase, salt: Array(prefix[..<SlowHash.saltSize]), cost: cost)
    defer { wipe(&key) }
    crypto_secretstream_xchacha20poly1305_init_pull(&state, Array(prefix[SlowHash.saltSize...]), key)
  }

  deinit { sodium_memzero(&state, MemoryLayout.size(ofValue: state)) }

  package func seal(_ plain: [UInt8], isLast: Bool) -> [UInt8] {
    var box = [UInt8](repeating: 0, count: plain.count + Self.overhead)
    crypto_secretstream_xchacha20poly1305_push(
      &state, &box, nil, plain, UInt64(plain.count), nil, 0, isLast ? Self.lastTag : 0)
    return box
  }

  package func open(_ box: [UInt8]) -> (plain: [UInt8], isLast: Bool)? {
    var (plain, tag) = ([UInt8](repeating: 0, count: max(0, box.count - Self.overhead)), UInt8(0))
    let result = crypto_secretstream_xchacha20poly1305_pull(
      &state, &plain, nil, &tag, box, UInt64(box.count), nil, 0)
    return result == 0 ? (plain, tag == Self.lastTag) : nil
  }
}
