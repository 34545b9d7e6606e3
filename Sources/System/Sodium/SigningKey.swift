import BiodCSodium

/// An Ed25519 private key. Its bytes leave this type only sealed, through `MasterKey`.
package struct SigningKey: Sendable {
  static let size = Int(crypto_sign_secretkeybytes())

  let secret: GuardedBytes

  init(secret: GuardedBytes) { self.secret = secret }

  package init() {
    secret = GuardedBytes(count: Self.size)
    var unused = [UInt8](repeating: 0, count: PublicKey.size)
    crypto_sign_keypair(&unused, secret.pointer)
  }

  /// From the 32 bytes that RFC 8032 calls the private key.
  package init?(seed: [UInt8]) {
    guard seed.count == crypto_sign_seedbytes() else { return nil }
    secret = GuardedBytes(count: Self.size)
    var unused = [UInt8](repeating: 0, count: PublicKey.size)
    crypto_sign_seed_keypair(&unused, secret.pointer, seed)
  }

  package var publicKey: PublicKey {
    var bytes = [UInt8](repeating: 0, count: PublicKey.size)
    crypto_sign_ed25519_sk_to_pk(&bytes, secret.pointer)
    return PublicKey(unchecked: bytes)
  }

  package func sign(_ message: [UInt8]) -> [UInt8] {
    var signature = [UInt8](repeating: 0, count: crypto_sign_bytes())
    crypto_sign_detached(&signature, nil, message, UInt64(message.count), secret.pointer)
    return signature
  }
}

/// An Ed25519 public key.
package struct PublicKey: Equatable, Sendable {
  package static let size: Int = crypto_sign_publickeybytes()

  package let bytes: [UInt8]

  fileprivate init(unchecked bytes: [UInt8]) { self.bytes = bytes }

  package init?(bytes: [UInt8]) {
    guard bytes.count == Self.size else { return nil }
    self.bytes = bytes
  }

  package func verifies(_ signature: [UInt8], of message: [UInt8]) -> Bool {
    signature.count == crypto_sign_bytes()
      && crypto_sign_verify_detached(signature, message, UInt64(message.count), bytes) == 0
  }
}
