import BiodBase64
import BiodCSodium

/// The one key from which every sealing key is derived.
///
/// A box is a random nonce and XChaCha20-Poly1305 ciphertext. Its key is BLAKE2b of the owner's name,
/// keyed by the master key; `crypto_kdf` is that same function, but takes only numbers for names.
package struct MasterKey: Sendable {
  /// What a box is bound to. It opens only under the same owner and the same purpose.
  package struct Binding: Sendable {
    fileprivate let owner: [UInt8]
    fileprivate let purpose: [UInt8]

    /// Each part is prefixed by its length, so no two lists of parts are confused.
    package init(owner: String, purpose parts: [String]) {
      self.owner = Array(owner.utf8)
      var purpose: [UInt8] = []
      for part in parts {
        withUnsafeBytes(of: UInt64(part.utf8.count).bigEndian) { purpose += $0 }
        purpose += part.utf8
      }
      self.purpose = purpose
    }
  }

  package static let size: Int = 32
  private static let nonceSize = Int(crypto_aead_xchacha20poly1305_ietf_NPUBBYTES)
  private static let overhead = nonceSize + Int(crypto_aead_xchacha20poly1305_ietf_ABYTES)

  private let key = GuardedBytes(count: size)

  /// Moves the bytes into guarded memory, and wipes them where they were.
  package init?(taking bytes: inout [UInt8]) {
    defer { wipe(&bytes) }
    guard bytes.count == Self.size else { return nil }
    key.pointer.update(from: bytes, count: Self.size)
  }

  package init() { randombytes_buf(key.pointer, key.count) }

  /// Lends the key itself, to be stored. The copy is wiped afterwards.
  package func withBytes<Value>(_ body: ([UInt8]) throws -> Value) rethrows -> Value {
    var bytes = Array(UnsafeBufferPointer(start: key.pointer, count: key.count))
    defer { wipe(&bytes) }
    return try body(bytes)
  }

  /// Names this key, and says nothing about it.
  package var id: String {
    withBytes { Base64.url.encode(keyedHash(Array("\0key id".utf8), key: $0).suffix(12)) }
  }

  /// The same content under another key or binding, or nil if the box does not open.
  package func reseal(_ box: [UInt8], _ binding: Binding, under new: MasterKey, as newBinding: Binding? = nil)
    -> [UInt8]?
  {
    let plain = GuardedBytes(count: max(0, box.count - Self.overhead))
    return open(box, binding, into: plain.pointer, plain.count)
      ? new.seal(plain.pointer, plain.count, newBinding ?? binding) : nil
  }

  package func seal(_ plain: [UInt8], _ binding: Binding) -> [UInt8] { seal(plain, plain.count, binding) }

  package func seal(_ key: SigningKey, _ binding: Binding) -> [UInt8] {
    withExtendedLifetime(key) { seal(key.secret.pointer, key.secret.count, binding) }
  }

  package func open(_ box: [UInt8], _ binding: Binding) -> [UInt8]? {
    var plain = [UInt8](repeating: 0, count: max(0, box.count - Self.overhead))
    return open(box, binding, into: &plain, plain.count) ? plain : nil
  }

  /// Opens a private key straight into guarded memory.
  package func openSigningKey(_ box: [UInt8], _ binding: Binding) -> SigningKey? {
    let secret = GuardedBytes(count: SigningKey.size)
    return open(box, binding, into: secret.pointer, secret.count) ? SigningKey(secret: secret) : nil
  }

  private func seal(_ plain: UnsafePointer<UInt8>, _ count: Int, _ binding: Binding) -> [UInt8] {
    let nonce = randomBytes(Self.nonceSize)
    var cipher = [UInt8](repeating: 0, count: count + Self.overhead - Self.nonceSize)
    _ = withKey(of: binding) {
      crypto_aead_xchacha20poly1305_ietf_encrypt(
        &cipher, nil, plain, UInt64(count), binding.purpose, UInt64(binding.purpose.count), nil, nonce, $0)
    }
    return nonce + cipher
  }

  private func open(
    _ box: [UInt8], _ binding: Binding, into plain: UnsafeMutablePointer<UInt8>, _ count: Int
  ) -> Bool {
    guard box.count == count + Self.overhead else { return false }
    let cipher = Array(box[Self.nonceSize...])
    return withKey(of: binding) {
      crypto_aead_xchacha20poly1305_ietf_decrypt(
        plain, nil, nil, cipher, UInt64(cipher.count), binding.purpose, UInt64(binding.purpose.count), box, $0
      )
    } == 0
  }

  private func withKey(of binding: Binding, _ use: (UnsafePointer<UInt8>) -> Int32) -> Int32 {
    var derived = [UInt8](repeating: 0, count: Self.size)
    defer { wipe(&derived) }
    crypto_generichash(
      &derived, Self.size, binding.owner, UInt64(binding.owner.count), key.pointer, key.count)
    return use(derived)
  }
}
