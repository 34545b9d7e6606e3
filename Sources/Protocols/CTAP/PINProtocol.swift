import BiodCBOR
import BiodCrypto
import BiodSodium

/// How a client and the authenticator protect a token or a salt between them: CTAP 2.1, sections 6.5.6 and 6.5.7.
package enum PINProtocol: Int, Sendable {
  case one = 1
  case two

  package init(_ number: Int) throws {
    guard let version = Self(rawValue: number) else { throw CTAPError.invalidParameter }
    self = version
  }

  package func verify(_ mac: [UInt8], of message: [UInt8], key: [UInt8]) throws {
    let expected = Array(hmacSHA256(message, key: key).prefix(self == .one ? 16 : 32))
    guard secretsMatch(mac, expected) else { throw CTAPError.invalidToken }
  }
}

/// The authenticator's half of the key agreement.
package struct KeyAgreement {
  private let key: P256Key

  package init() throws { key = try P256Key() }

  /// It is labelled ECDH-ES+HKDF-256, as CTAP requires, though that is not what is done with it.
  package func coseKey() throws -> CBOR { Algorithm.es256.coseKey(try key.point(), number: -25) }

  package func secret(with client: Fields, _ version: PINProtocol) throws -> SharedSecret {
    let (x, y) = try (client.required(-2, \.bytes), client.required(-3, \.bytes))
    guard x.count == 32, y.count == 32, let point = try? key.agree(with: P256Key(point: x + y)) else {
      throw CTAPError.invalidParameter
    }
    return try SharedSecret(point, version)
  }
}

package struct SharedSecret: Sendable {
  private let version: PINProtocol
  private let macKey: [UInt8]
  private let aesKey: [UInt8]

  fileprivate init(_ point: [UInt8], _ version: PINProtocol) throws {
    self.version = version
    macKey = version == .one ? sha256(point) : hkdfSHA256(point, info: "CTAP2 HMAC key")
    aesKey = version == .one ? macKey : hkdfSHA256(point, info: "CTAP2 AES key")
  }

  package func encrypt(_ plain: [UInt8]) throws -> [UInt8] {
    let iv = version == .one ? [] : randomBytes(16)
    return try iv + aesCBC(plain, key: aesKey, iv: padded(iv), encrypting: true)
  }

  fileprivate func decrypt(_ cipher: [UInt8], mac: [UInt8]) throws -> [UInt8]? {
    try version.verify(mac, of: cipher, key: macKey)
    let iv = Array(cipher.prefix(version == .one ? 0 : 16))
    return try? aesCBC(Array(cipher.dropFirst(iv.count)), key: aesKey, iv: padded(iv), encrypting: false)
  }

  /// The first version sends no IV, and uses zeros.
  private func padded(_ iv: [UInt8]) -> [UInt8] { iv.isEmpty ? [UInt8](repeating: 0, count: 16) : iv }
}

/// The extension hmac-secret, which is WebAuthn's PRF: one or two salts, from which a passkey makes secrets.
package struct Salts: Sendable {
  private let salts: [UInt8]
  private let shared: SharedSecret

  package init(_ request: Fields, _ agreement: KeyAgreement) throws {
    let (cipher, mac) = try (request.required(2, \.bytes), request.required(3, \.bytes))
    shared = try agreement.secret(
      with: request.requiredFields(1), PINProtocol(request.optional(4, \.integer) ?? 1))
    guard let salts = try shared.decrypt(cipher, mac: mac), [32, 64].contains(salts.count) else {
      throw CTAPError.invalidParameter
    }
    self.salts = salts
  }

  /// Encrypted for the client.
  package func secrets(under key: [UInt8]) throws -> CBOR {
    let secrets = stride(from: 0, to: salts.count, by: 32).flatMap {
      hmacSHA256(Array(salts[$0..<$0 + 32]), key: key)
    }
    return .bytes(try shared.encrypt(secrets))
  }
}
