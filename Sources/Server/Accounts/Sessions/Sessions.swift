import BiodAuthCore
import BiodPosix
import BiodSodium

// How sessions start, last and end.
extension Accounts {
  private static let recentSeconds: Int64 = 5 * 60
  /// How far instances' clocks may differ. A session used later than that has seen the clock set back.
  private static let skewSeconds: Int64 = 60

  /// A new process has taken up the session. Other instances hear of this use at once.
  package func resume(_ requester: Requester) throws -> User {
    try store.write(for: requester, durable: false) { records in
      let (session, account) = try signedIn(records)
      try records.noteUse(of: session.id, at: records.now)
      try records.auditSparingly(.sessionResumed, account.id, device: session.device, "session \(session.id)")
      return account.user
    }
  }

  /// Takes an access token that has run out, too. `timedOut` is the client applying the idle limit.
  package func signOut(_ requester: Requester, timedOut: Bool = false) throws {
    try store.write(for: requester) { records in
      let session = try session(ofTokenIn: records).session
      guard !timedOut || !session.isLasting else { return }
      if session.ending == nil { try records.end(session, as: timedOut ? .expired : .signedOut) }
      if session.ending == .unheard { try records.forbidRestoring(session) }
    }
  }

  package func revokeSession(_ id: String, by requester: Requester) throws {
    try store.write(for: requester) { records in
      let own = try liveSession(records)
      guard let session = try records.session(id), session.account == own.account,
        [nil, .unheard].contains(session.ending)
      else {
        throw Problem(.notFound, "This account has no such session.")
      }
      try records.end(session, as: .revoked)
    }
  }

  /// Every way in ends here. `proved` is when the user showed who they are, if that was not just now.
  func startSession(
    _ account: Account, by method: String, device: String = "", proved: Timestamp? = nil, _ records: Records
  ) throws
    -> Grant
  {
    try requireUnlocked(account, for: method, records)
    let tie = ProviderTie(of: account, under: policy)
    try tie?.requireCurrent(account, for: method, records)
    // Its cookie is about to be overwritten, after which nobody could sign it out.
    if records.requester.isBrowser, let old = try? self.session(ofTokenIn: records).session, old.ending == nil
    {
      try records.end(old, as: .signedOut)
    }
    let device = try device.isEmpty ? records.namedDevice(of: account.id) : device
    var user = account.user
    try records.noteSignIn(of: &user)
    var session = Session(
      id: newID(), account: account.id, device: device, method: method, started: records.now,
      used: records.now, proofAge: max(0, records.now.milliseconds - (proved ?? records.now).milliseconds),
      isLasting: account.hasNoWayToSignIn)
    let until = records.now.adding(
      seconds: records.requester.isBrowser ? Session.longestSeconds : Self.accessSeconds)
    session.access.until = min(until, tie?.deadline ?? until)
    let secrets = (family: randomText(), access: randomText(), refresh: randomText())
    var grant = try issueTokens(for: &session, from: secrets, to: user, records)
    grant.knownClient = KnownClient.mark(for: account, records)
    if records.requester.isBrowser { (session.family, session.refresh) = ([], []) }
    try records.makeRoomForSession(of: account.id)
    try records.insert(session)
    try records.audit(.login, account.id, device: device, "\(method), session \(session.id)")
    return grant
  }

  /// `recently` asks for a sign-in within five minutes, of an account that has a way to sign in.
  func signedIn(_ records: Records, recently: Bool = false) throws -> (session: Session, account: Account) {
    let session = try liveSession(records)
    let account = try account(of: session, records)
    guard
      !recently || account.hasNoWayToSignIn
        || records.now < session.proved.adding(seconds: Self.recentSeconds)
    else {
      throw Problem.recentSignInRequired
    }
    return (session, account)
  }

  func account(of session: Session, _ records: Records) throws -> Account {
    guard let account = try records.account(session.account), !account.isLocked else {
      throw Problem.signInRequired
    }
    return account
  }

  func requireUnlocked(_ account: Account, for method: String, _ records: Records) throws {
    guard account.isLocked else { return }
    throw try records.refusing(.accountLocked, as: .refused, account.id, "\(method), locked")
  }

  func requireLive(_ session: Session, at now: Timestamp) throws {
    guard [nil, .expired, .unheard].contains(session.ending) else { throw Problem.signInRequired }
    guard session.ending == nil, !hasRunOut(session, at: now) else { throw Problem.sessionExpired }
  }

  func hasRunOut(_ session: Session, at now: Timestamp) -> Bool {
    guard !session.isLasting else { return false }
    let used = lastUse(of: session)
    return !(used.adding(seconds: -Self.skewSeconds)..<used.adding(seconds: Int64(policy.idleSeconds)))
      .contains(now)
      || now >= session.started.adding(seconds: Session.longestSeconds)
  }

  func lastUse(of session: Session) -> Timestamp {
    max(session.used, recentUse.withLock { $0.times[session.id] } ?? session.used)
  }
}
