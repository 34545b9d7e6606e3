import AuthCore
import Posix
import Sodium

// A session's tokens: making, checking and refreshing them.
extension Accounts {
  private static let accessSeconds: Int32 = 15 * 60

  /// The token check, which counts as use. It returns the `User` in JSON, as that is how it is sealed.
  package func check(_ caller: Caller) throws -> [UInt8] {
    try read(inSessionOf: caller) { try $1.userJSON(of: $0) }
  }

  /// Trades a refresh token for the next pair. It does not count as use.
  package func refresh(_ token: String, by caller: Caller) throws -> Grant {
    try store.write(for: caller) { records in
      let parts = token.utf8.split(separator: UInt8(ascii: ".")).map { String(decoding: $0, as: UTF8.self) }
      guard parts.count == 3, var session = try records.session(parts[0]),
        secretsMatch(session.family, digest("family", parts[1], session, records))
      else { throw Problem.signInRequired }
      try requireLive(session, at: records.now)
      guard secretsMatch(session.refresh, digest("refresh", token, session, records)) else {
        try records.end(session, as: .reused)
        throw Recorded(problem: .signInRequired)
      }
      let user = try records.user(of: session)
      let grant = issueTokens(for: &session, family: parts[1], to: user, records)
      try records.saveTokens(of: session)
      try records.audit(.tokenRefreshed, session.account, device: session.device, "session \(session.id)")
      return grant
    }
  }

  /// A read for whoever is signed in.
  func read<Result>(inSessionOf caller: Caller, _ body: (Session, Records) throws -> Result) throws -> Result
  {
    let (session, now, result) = try store.read(for: caller) { records in
      let session = try liveSession(records)
      return (session, records.now, try body(session, records))
    }
    // The upkeep writes this use within 10 s. Near the limit, the other instances must hear sooner than that.
    if session.used.adding(seconds: Int64(max(policy.idleSeconds / 2, policy.idleSeconds - 20))) <= now {
      try? store.write(for: caller, durable: false) { try $0.noteUse(of: session.id, at: $0.now) }
    }
    return result
  }

  /// The caller's session, which this uses.
  func liveSession(_ records: Records) throws -> Session {
    let (session, until) = try session(ofTokenIn: records)
    try requireLive(session, at: records.now)
    guard records.now < until else {
      throw Problem(.tokenExpired, "The access token has expired. Refresh it.")
    }
    recentUse.withLock { $0.times[session.id] = records.now }
    return session
  }

  func session(ofTokenIn records: Records) throws -> (session: Session, until: Timestamp) {
    guard let token = records.caller.token,
      let session = try records.session(String(decoding: token.utf8.prefix(36), as: UTF8.self))
    else { throw Problem.signInRequired }
    let given = digest("access", token, session, records)
    if secretsMatch(given, session.access.digest) { return (session, session.access.until) }
    if secretsMatch(given, session.previous.digest) { return (session, session.previous.until) }
    throw Problem.signInRequired
  }

  func issueTokens(for session: inout Session, family: String, to user: User, _ records: Records)
    -> Grant
  {
    let (access, refresh) = ("\(session.id).\(randomText())", "\(session.id).\(family).\(randomText())")
    session.previous = session.access
    session.access = (
      digest("access", access, session, records), records.now.adding(seconds: Int64(Self.accessSeconds))
    )
    session.family = digest("family", family, session, records)
    session.refresh = digest("refresh", refresh, session, records)
    return Grant(
      accessToken: access, refreshToken: refresh, expiresIn: Self.accessSeconds,
      idleLimit: policy.idleSeconds, user: user)
  }

  /// A row that is moved to another account, or made to look recent, matches no token.
  private func digest(_ kind: String, _ secret: String, _ session: Session, _ records: Records) -> [UInt8] {
    records.digest(kind, secret, session.account, String(session.started.milliseconds))
  }
}
