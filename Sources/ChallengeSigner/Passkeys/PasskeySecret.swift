import BiodCTAP
import BiodCrypto
import BiodSodium

/// A passkey's private key and its two keys for hmac-secret, 32 bytes each. It is wiped when it goes.
package final class PasskeySecret {
  private(set) var bytes: [UInt8]
  private let algorithm: Algorithm

  init(_ bytes: consuming [UInt8], _ algorithm: Algorithm) {
    self.bytes = bytes
    self.algorithm = algorithm
  }

  /// A new one, which is nobody's until `PasskeyStore` has stored it.
  package static func makeKeyPair(_ algorithm: Algorithm) throws -> (
    secret: PasskeySecret, publicKey: [UInt8]
  ) {
    let secret = PasskeySecret(randomBytes(96), algorithm)
    guard algorithm == .es256 else { return (secret, try secret.withKey(at: 0, ed25519).publicKey.bytes) }
    let key = try P256Key()
    var scalar = try key.scalar()
    defer { wipe(&scalar) }
    secret.bytes.replaceSubrange(..<32, with: scalar)
    return (secret, try key.point())
  }

  deinit { wipe(&bytes) }

  package func sign(
    _ data: AuthenticatorData, _ clientDataHash: [UInt8], as passkey: Passkey, salts: Salts? = nil
  ) throws -> Assertion {
    var data = data
    data.isBackupEligible = passkey.isBackupEligible
    data.extensions["hmac-secret"] =
      try salts.map { try withKey(at: data.isVerified ? 32 : 64, $0.secrets) }
      ?? data.extensions["hmac-secret"]
    let message = data.bytes + clientDataHash
    let signature = try withKey(at: 0) {
      try algorithm == .es256
        ? P256Key(scalar: $0).sign(digest: sha256(message)) : Self.ed25519($0).sign(message)
    }
    return Assertion(by: passkey, of: data, signature: signature)
  }

  private func withKey<Value>(at start: Int, _ use: ([UInt8]) throws -> Value) rethrows -> Value {
    var key = Array(bytes.dropFirst(start).prefix(32))
    defer { wipe(&key) }
    return try use(key)
  }

  private static func ed25519(_ seed: [UInt8]) throws -> SigningKey {
    guard let key = SigningKey(seed: seed) else { throw CTAPError.other }
    return key
  }
}
