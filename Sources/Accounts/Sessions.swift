import AuthCore
import FoundationEssentials
import Posix
import Sodium

// Sessions and their tokens.
extension Accounts {
  private static let accessSeconds: Int32 = 15 * 60
  /// However much a session is used, it ends after this.
  private static let longestSeconds: Int64 = 30 * 86400
  private static let recentSeconds: Int64 = 5 * 60
  /// How far instances' clocks may differ. A session used later than that has seen the clock set back.
  private static let skewSeconds: Int64 = 60

  /// The token check, which counts as use. It returns the `User` in JSON, as that is how it is sealed.
  package func check(_ caller: Caller) throws -> [UInt8] {
    let (session, json) = try store.read(for: caller) { records in
      let session = try liveSession(records)
      return (session, try records.userJSON(of: session))
    }
    // The upkeep writes it within 10 s. Near the limit, the other instances must hear sooner than that.
    if session.used.adding(seconds: Int64(max(policy.idleSeconds / 2, policy.idleSeconds - 20)))
      <= store.clock()
    {
      try? store.write(for: caller, durable: false) { try $0.noteUse(of: session.id, at: $0.now) }
    }
    return json
  }

  package func user(_ caller: Caller) throws -> User {
    try JSONDecoder().decode(User.self, from: Data(check(caller)))
  }

  /// A new process has taken up the session.
  package func resume(_ caller: Caller) throws -> User {
    try store.write(for: caller, durable: false) { records in
      let (session, account) = try signedIn(records)
      try records.noteUse(of: session.id, at: records.now)
      try records.auditSparingly(.sessionResumed, account.id, device: session.device, "session \(session.id)")
      return account.user
    }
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
      let user = try JSONDecoder().decode(User.self, from: Data(records.userJSON(of: session)))
      let grant = issueTokens(for: &session, family: parts[1], to: user, records)
      try records.saveTokens(of: session)
      try records.audit(.tokenRefreshed, session.account, device: session.device, "session \(session.id)")
      return grant
    }
  }

  /// Takes an access token that has run out, too. `timedOut` is the client applying the idle limit.
  package func signOut(_ caller: Caller, timedOut: Bool = false) throws {
    try store.write(for: caller) { records in
      let session = try session(ofTokenIn: records).session
      if session.ending == nil { try records.end(session, as: timedOut ? .expired : .signedOut) }
    }
  }

  package func sessions(_ caller: Caller) throws -> [SessionInfo] {
    try store.read(for: caller) { records in
      let own = try liveSession(records)
      let live = try records.openSessions(of: own.account).filter { !hasRunOut($0, at: records.now) }
      return live.sorted { $0.started > $1.started }.map {
        SessionInfo(
          id: $0.id, method: $0.method, device: $0.device.isEmpty ? nil : $0.device,
          browser: $0.family.isEmpty,
          started: $0.started.universal, lastUsed: lastUse(of: $0).universal, current: $0.id == own.id)
      }
    }
  }

  package func revokeSession(_ id: String, by caller: Caller) throws {
    try store.write(for: caller) { records in
      let own = try liveSession(records)
      guard let session = try records.session(id), session.account == own.account, session.ending == nil
      else {
        throw Problem(.notFound, "This account has no such session.")
      }
      try records.end(session, as: .revoked)
    }
  }

  /// The last fifty events, newest first.
  package func history(_ caller: Caller) throws -> [AuditEvent] {
    let (id, events) = try store.read(for: caller) { records in
      let id = try signedIn(records).account.id
      return (id, try records.log.latest(50, of: id, without: [.tokenRefreshed, .sessionResumed]))
    }
    // An entry is bound to the one before it, which may be anyone's, so this locks no account.
    if let altered = events.first(where: { $0.detail == nil }) {
      try store.write(for: caller) {
        try $0.log.record(.tampering, user: id, detail: "audit entry \(altered.id)", burst: 1)
      }
    }
    return events
  }

  /// Every way in ends here.
  func startSession(_ account: Account, by method: String, device: String = "", _ records: Records) throws
    -> Grant
  {
    try requireUnlocked(account, for: method, records)
    // Its cookie is about to be overwritten, after which nobody could sign it out.
    if records.caller.isBrowser, let old = try? self.session(ofTokenIn: records).session, old.ending == nil {
      try records.end(old, as: .signedOut)
    }
    var session = Session(
      id: newID(), account: account.id, device: device, method: method, started: records.now,
      used: records.now)
    let grant = issueTokens(for: &session, family: randomText(), to: account.user, records)
    if records.caller.isBrowser {
      (session.family, session.refresh) = ([], [])
      session.access.until = records.now.adding(seconds: Self.longestSeconds)
    }
    try records.insert(session)
    try records.audit(.login, account.id, device: device, "\(method), session \(session.id)")
    return grant
  }

  /// `recently` asks for a sign-in within five minutes, of an account that has a way to sign in.
  func signedIn(_ records: Records, recently: Bool = false) throws -> (session: Session, account: Account) {
    let session = try liveSession(records)
    guard let account = try records.account(session.account), !account.isLocked else {
      throw Problem.signInRequired
    }
    let isOnlyWayIn = account.user.guest && account.credentials.devices.isEmpty
    guard !recently || isOnlyWayIn || records.now < session.started.adding(seconds: Self.recentSeconds) else {
      throw Problem(.recentSignInRequired, "For your security, please log in again first.")
    }
    return (session, account)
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

  func requireUnlocked(_ account: Account, for method: String, _ records: Records) throws {
    guard account.isLocked else { return }
    throw try records.refusing(.accountLocked, as: .refused, account.id, "\(method), locked")
  }

  func requireLive(_ session: Session, at now: Timestamp) throws {
    guard session.ending == nil || session.ending == .expired else { throw Problem.signInRequired }
    guard session.ending == nil, !hasRunOut(session, at: now) else { throw Problem.sessionExpired }
  }

  func hasRunOut(_ session: Session, at now: Timestamp) -> Bool {
    let used = lastUse(of: session)
    return !(used.adding(seconds: -Self.skewSeconds)..<used.adding(seconds: Int64(policy.idleSeconds)))
      .contains(now)
      || now >= session.started.adding(seconds: Self.longestSeconds)
  }

  private func lastUse(of session: Session) -> Timestamp {
    max(session.used, recentUse.withLock { $0.times[session.id] } ?? session.used)
  }

  private func session(ofTokenIn records: Records) throws -> (session: Session, until: Timestamp) {
    guard let token = records.caller.token,
      let session = try records.session(String(decoding: token.utf8.prefix(36), as: UTF8.self))
    else { throw Problem.signInRequired }
    let given = digest("access", token, session, records)
    if secretsMatch(given, session.access.digest) { return (session, session.access.until) }
    if secretsMatch(given, session.previous.digest) { return (session, session.previous.until) }
    throw Problem.signInRequired
  }

  private func issueTokens(for session: inout Session, family: String, to user: User, _ records: Records)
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
