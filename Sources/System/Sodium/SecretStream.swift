import BiodCSodium

/// Messages sealed so that none can be changed, dropped or moved unseen: libsodium's secretstream. For one thread
/// at a time.
package final class SecretStream {
  package static let headerSize: Int = crypto_secretstream_xchacha20poly1305_headerbytes()
  private static let keySize = crypto_secretstream_xchacha20poly1305_keybytes()
  private static let overhead = crypto_secretstream_xchacha20poly1305_abytes()
  private static let lastTag = crypto_secretstream_xchacha20poly1305_tag_final()

  /// What the stream's reader needs besides the key.
  package let header: [UInt8]
  private var state = crypto_secretstream_xchacha20poly1305_state()

  /// For opening if `header` is given, and else for sealing. It wipes `key`. Nil if either has the wrong size.
  package init?(taking key: inout [UInt8], header given: [UInt8]?) {
    defer { wipe(&key) }
    var header = given ?? [UInt8](repeating: 0, count: Self.headerSize)
    guard key.count == Self.keySize, header.count == Self.headerSize else { return nil }
    prepareSodium()
    if given == nil {
      crypto_secretstream_xchacha20poly1305_init_push(&state, &header, key)
    } else {
      crypto_secretstream_xchacha20poly1305_init_pull(&state, header, key)
    }
    self.header = header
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
