import BiodAuthCore
import BiodPosix
import FoundationEssentials

/// JWTs, which a backend checks by itself against the published keys. This server never takes one back.
package struct AudienceTokens: Sendable {
  private struct Claims: Encodable {
    let iss: String
    let sub: String
    let aud: String
    let iat: Int64
    let exp: Int64
    let authTime: Int64
    let amr: [String]
    let guest: Bool
    let emailVerified: Bool
    /// Only once it is verified.
    let email: String?
  }

  /// How long a JWT lasts, and how long a backend may cache the keys.
  package static let jwtSeconds: Int32 = 5 * 60

  let store: AccountStore
  let access: SessionAccess
  let origins: [Origin]
  let algorithm: JWTAlgorithm
  let allowsUnverified: Bool
  /// The key that signed the last JWT. Unsealing it takes a write, since a failure is audited.
  let lastKey: Lock<(name: String, key: JWTSigner)?>

  /// It counts as use. It takes the access token: one backend must not be able to get a token for another.
  package func issue(for audience: Audience, by requester: Requester) throws -> AudienceToken {
    let (claims, keyName) = try access.read(for: requester) { session, records in
      let (now, user) = (records.now.seconds, try records.user(of: session))
      guard allowsUnverified || user.verified else { throw Problem.verificationRequired }
      let claims = Claims(
        iss: origins[0].description, sub: session.account, aud: audience.url, iat: now,
        exp: now + Int64(Self.jwtSeconds), authTime: min(session.proved.seconds, now),
        amr: Self.methods(of: session, user), guest: user.guest, emailVerified: user.verified,
        email: user.verified ? user.email : nil)
      return (claims, try records.signingKeys()?.signing(at: records.now)?.name)
    }
    let encoder = JSONEncoder()
    encoder.keyEncodingStrategy = .convertToSnakeCase
    let jwt = try signingKey(named: keyName).jwt(claims: Array(encoder.encode(claims)))
    return AudienceToken(token: jwt, expiresIn: Self.jwtSeconds)
  }

  /// As JSON Web Keys.
  package func publishedKeys() throws -> [[String: String]] {
    let entries =
      try store.read(for: .server) { try $0.signingKeys()?.published(at: $0.now) }
      ?? store.write(for: .server) { try $0.soundSigningKeys(or: algorithm).keys.published(at: $0.now) }
    return entries.compactMap { $0.publicMembers?.merging(["use": "sig"]) { $1 } }
  }

  /// `name` is what the database has just said, so the key that is kept in memory never signs after its time.
  private func signingKey(named name: String?) throws -> JWTSigner {
    if let last = lastKey.withLock({ $0 }), last.name == name { return last.key }
    let (_, name, key) = try store.write(for: .server) { try $0.soundSigningKeys(or: algorithm) }
    lastKey.withLock { $0 = (name, key) }
    return key
  }

  /// RFC 8176's names. It has none for a provider, and `fed` is the usual one.
  private static func methods(of session: Session, _ user: User) -> [String] {
    switch session.method {
    case "password", "system password": ["pwd"]
    case "finger": ["fpt"]
    case "passcode": ["pin"]
    case "password and device": ["pwd", "swk", "mfa"]
    case "passkey": ["pop"]
    case "link", "reset": ["otp"]
    case "registration": user.hasPassword ? ["pwd"] : []
    default: ["fed"]
    }
  }
}
