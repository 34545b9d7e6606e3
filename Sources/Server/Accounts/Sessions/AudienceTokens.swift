import BiodAuthCore
import BiodPosix
import FoundationEssentials

// JWTs, which a backend checks by itself against the published keys. This server never takes one back.
extension Accounts {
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

    enum CodingKeys: String, CodingKey {
      case iss, sub, aud, iat, exp, amr, guest, email
      case emailVerified = "email_verified"
      case authTime = "auth_time"
    }
  }

  /// How long a JWT lasts, and how long a backend may cache the keys.
  package static let jwtSeconds: Int32 = 5 * 60

  /// It counts as use. It takes the access token: one backend must not be able to get a token for another.
  package func token(for audience: Audience, by requester: Requester) throws -> AudienceToken {
    let (claims, keyName) = try read(inSessionOf: requester) { session, records in
      let (now, user) = (records.now.seconds, try records.user(of: session))
      guard policy.allowsUnverifiedTokens || user.verified else { throw Problem.verificationRequired }
      let claims = Claims(
        iss: policy.origins[0].description, sub: session.account, aud: audience.url, iat: now,
        exp: now + Int64(Self.jwtSeconds), authTime: min(session.proved.seconds, now),
        amr: Self.methods(of: session, user), guest: user.guest, emailVerified: user.verified,
        email: user.verified ? user.email : nil)
      return (claims, try records.signingKeys()?.signing(at: records.now)?.name)
    }
    let jwt = try signingKey(named: keyName).jwt(claims: Array(JSONEncoder().encode(claims)))
    return AudienceToken(token: jwt, expiresIn: Self.jwtSeconds)
  }

  /// As JSON Web Keys.
  package func publishedKeys() throws -> [[String: String]] {
    let entries =
      try store.read(for: .server) { try $0.signingKeys()?.published(at: $0.now) }
      ?? store.write(for: .server) {
        try $0.soundSigningKeys(or: policy.jwtAlgorithm).keys.published(at: $0.now)
      }
    return entries.compactMap { $0.publicMembers?.merging(["use": "sig"]) { $1 } }
  }

  /// Returns when the new key starts to sign. `revoking` makes that now, and withdraws the old keys.
  @discardableResult
  package func rotateSigningKey(revoking: Bool) throws -> Timestamp {
    defer { store.dropHistory() }
    return try store.write(for: .server) { records in
      // Not the policy's, which is the default for a command that is run without the server's settings.
      let algorithm = try records.signingKeys()?.newestAlgorithm ?? policy.jwtAlgorithm
      return try records.rotateSigningKey(to: algorithm, revoking: revoking)
    }
  }

  /// Rotates to a key of the policy's algorithm, and returns when that starts to sign. Nil if there is no need.
  /// Call this only as settings are read, or instances whose settings differ would take turns without end.
  package func adoptJWTAlgorithm() throws -> Timestamp? {
    func isDue(_ records: Records) throws -> Bool {
      try records.signingKeys().map { $0.newestAlgorithm != policy.jwtAlgorithm } ?? false
    }
    guard try store.read(for: .server, isDue) else { return nil }
    return try store.write(for: .server) {
      try isDue($0) ? $0.rotateSigningKey(to: policy.jwtAlgorithm, revoking: false) : nil
    }
  }

  /// `name` is what the database has just said, so the key that is kept in memory never signs after its time.
  private func signingKey(named name: String?) throws -> JWTSigner {
    if let last = store.lastSigningKey.withLock({ $0 }), last.name == name { return last.key }
    let (_, name, key) = try store.write(for: .server) { try $0.soundSigningKeys(or: policy.jwtAlgorithm) }
    store.lastSigningKey.withLock { $0 = (name, key) }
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
