import BiodBase64
import BiodPosix
import BiodSodium

/// The form of a session's tokens, and finding the session that one is of.
///
/// The access token does everything, and stays with the client. The backend token passes the token check and does
/// nothing else. It is a hash of the access token, so one stored digest checks both, and neither the backend nor
/// the database can work back from it.
enum Tokens {
  private static let backendMark = ".backend."

  static func session(ofTokenIn records: Records, orItsBackend: Bool = false) throws -> (
    session: Session, until: Timestamp
  ) {
    guard let token = records.requester.token,
      let session = try records.session(String(decoding: token.utf8.prefix(36), as: UTF8.self))
    else { throw Problem.signInRequired }
    func expiry(_ kind: String, _ secret: String) -> Timestamp? {
      let given = records.possibleDigests(parts(kind, secret, session))
      return [session.access, session.previous].first { stored in
        given.contains { secretsMatch($0, stored.digest) }
      }?.until
    }
    let isBackends = token.utf8.dropFirst(36).starts(with: Self.backendMark.utf8)
    // A session from format 2 has the digest of the access token itself, until its next refresh.
    guard
      let until = expiry("backend", isBackends ? token : backendToken(for: token, session))
        ?? expiry("access", token)
    else { throw Problem.signInRequired }
    guard orItsBackend || !isBackends else {
      throw Problem(.notAllowed, "This token is for a backend, and passes only GET /v1/session.")
    }
    return (session, until)
  }

  /// Nil unless the token has its session's secret, though it may be an old one.
  static func session(ofRefreshToken token: String, _ records: Records) throws -> (
    session: Session, family: String
  )? {
    let words = token.utf8.split(separator: UInt8(ascii: ".")).map { String(decoding: $0, as: UTF8.self) }
    guard words.count == 3, let session = try records.session(words[0]),
      records.possibleDigests(parts("family", words[1], session)).contains(where: {
        secretsMatch($0, session.family)
      })
    else { return nil }
    return (session, words[1])
  }

  static func backendToken(for access: String, _ session: Session) -> String {
    session.id + Self.backendMark + Base64.url.encode(sha256(Array(access.utf8)))
  }

  static func digest(_ kind: String, _ secret: String, _ session: Session, _ records: Records) throws
    -> [UInt8]
  {
    try records.digest(parts(kind, secret, session), of: session.account)
  }

  /// A row that is moved to another account, or made to look recent, matches no token.
  private static func parts(_ kind: String, _ secret: String, _ session: Session) -> [String] {
    [kind, secret, session.account, String(session.proved.milliseconds)]
  }
}
