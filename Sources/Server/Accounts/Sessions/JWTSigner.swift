import BiodAuthCore
import BiodBase64
import BiodJOSE
import BiodSodium

/// By its name in a JWT's header.
package enum JWTAlgorithm: String, CaseIterable, Sendable {
  case edDSA = "EdDSA"
  case es256 = "ES256"
  case rs256 = "RS256"
}

/// A private key that signs JWTs. libjose has no EdDSA, and libsodium has nothing else.
enum JWTSigner: Sendable {
  case sodium(SigningKey)
  case jose(PrivateJWK)

  /// A new key.
  init(_ algorithm: JWTAlgorithm) throws {
    self = try algorithm == .edDSA ? .sodium(SigningKey()) : .jose(PrivateJWK(algorithm: algorithm.rawValue))
  }

  func jwt(claims: [UInt8]) throws -> String {
    switch self {
    case .sodium(let key): key.jwt(claims: claims)
    case .jose(let key): try key.jwt(payload: Base64.url.encode(claims))
    }
  }
}
