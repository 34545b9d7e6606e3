import BiodPosix

/// The session: its tokens, its refreshing and its idle limit. The calls block.
///
/// Every use locks out the app's other processes and reads the keychain afresh, so a refresh token is spent
/// by only one of them, and the others go on with what it got.
struct SessionKeeper: Sendable {
  private struct Held {
    var session: KeptSession?
    /// Whether the keychain has it too.
    var isShared = false
    /// When the user was last active, as far as the keychain knows.
    var sharedActive: Int64 = 0
    /// When the server was last found unreachable, or nil if it has answered since.
    var offlineAt: Int64?
    /// When `biod` was last asked about the screen.
    var screenAskedAt: Int64 = 0
  }

  private static let retryMilliseconds: Int64 = 30_000

  /// `biod` remembers when a lock began, so asking late loses no time.
  private static let screenMilliseconds: Int64 = 15_000

  let feed = StateFeed()
  let link: ServerLink
  let biod: Biod
  let keychain: TokenKeychain?
  let known: KnownAccounts
  let clock: @Sendable () -> Timestamp
  /// `held` is only ever locked for a moment; `turn`, for as long as the network takes.
  private let held = Lock(Held())
  private let turn = Lock(())
  private let jwts = KeptJWTs()

  var current: AccountState? {
    held.withLock { held in held.session.map { .signedIn($0.grant.user, isOffline: held.offlineAt != nil) } }
  }

  var isShared: Bool { held.withLock { $0.isShared } }

  private var now: Int64 { clock().milliseconds }

  /// A touch after the limit, as on waking from suspend, does not bring the session back.
  func noteActivity() {
    let now = now
    held.withLock { if $0.session?.isIdle(at: now) == false { $0.session?.active = now } }
  }

  /// Takes a new session in place of any other. If `biod` runs and cannot keep it, it is undone at the server.
  func adopt(_ grant: Grant, isNewAccount: Bool = false) throws -> User {
    try turn.withLock { _ in
      let session = KeptSession(
        grant: grant, received: now, active: now, reported: now, screen: .init(seen: now))
      let keychain = keychain?.isRunning == true ? keychain : nil
      if keychain == nil { self.keychain?.disown() }
      var old = held.withLock { $0.session }
      do {
        try withExtendedLifetime(keychain.map { _ in try known.lock("session") }) {
          old = (try? keychain?.load()) ?? old
          try keychain?.save(session)
        }
      } catch {
        try? link.send(
          "DELETE", isNewAccount ? "account?reason=setup-failed" : "session", token: grant.accessToken)
        throw Problem.setupFailed
      }
      held.withLock { $0 = Held(session: session, isShared: keychain != nil) }
      if let old { try? link.send("DELETE", "session", token: old.grant.accessToken) }
      remember(grant.user, knownClient: grant.knownClient)
      return grant.user
    }
  }

  /// Offline, an unexpired token still says who is signed in.
  func resume() throws -> User {
    do {
      return try update { try link.call("POST", "session/resume", token: $0) }
    } catch let problem as Problem where problem.isOutage {
      noteActivity()
      return try withSession { session in
        guard now < session.expires else { throw problem }
        return session.grant.user
      }
    } catch Problem.sessionExpired {
      throw Problem(.sessionExpired, Problem.signInRequired.description)
    }
  }

  /// The session's own token never leaves this library.
  func backendToken() throws -> String {
    try withSession { session in
      // A session that an earlier version kept has none until it is refreshed.
      do { try refresh(&session, anyway: session.grant.backendToken == nil) } catch let problem as Problem
        where problem.isOutage
      {
        guard now < session.expires, session.grant.backendToken != nil else { throw problem }
      }
      guard let token = session.grant.backendToken else { throw Problem.verificationRequired }
      return token
    }
  }

  /// Offline, the last one serves until it expires.
  func token(for audience: Audience) throws -> String {
    try withSession { session in
      if let kept = jwts.token(for: audience, in: session, at: now, lasting: 60) { return kept }
      do {
        let asked = now
        let answer: AudienceToken = try authorized(&session) {
          try link.call("POST", "tokens", ["audience": audience.url], token: $0)
        }
        jwts.keep(answer, for: audience, in: session, askedAt: asked)
        return answer.token
      } catch let problem as Problem where problem.isOutage {
        guard let kept = jwts.token(for: audience, in: session, at: now, lasting: 0) else { throw problem }
        return kept
      }
    }
  }

  /// Learns the idle limit anew: a guest has one only once they have a way to sign in again.
  func renewIdleLimit() {
    try? withSession { if $0.grant.idleLimit == .max { try refresh(&$0, anyway: true) } }
  }

  /// Makes a call on the user's behalf, which is activity.
  func use<Answer: Sendable>(_ call: (_ token: String) throws -> Answer) throws -> Answer {
    try withSession { session in
      let answer = try authorized(&session, call)
      (session.active, session.reported) = (now, now)
      return answer
    }
  }

  /// The same, for a call that answers with the user as they now are.
  func update(_ call: (_ token: String) throws -> User) throws -> User {
    try withSession { session in
      let before = session.grant.user
      session.grant.user = try authorized(&session, call)
      (session.active, session.reported) = (now, now)
      if session.grant.user != before { remember(session.grant.user) }
      return session.grant.user
    }
  }

  /// Does whatever is due: the idle limit, a refresh, a report of activity or of a lock. Mostly that is nothing.
  func tick() {
    let now = now
    guard let (session, offlineAt) = held.withLock({ held in held.session.map { ($0, held.offlineAt) } })
    else { return }
    let mayCall = offlineAt.map { abs(now - $0) >= Self.retryMilliseconds } ?? true
    var seen = session
    if abs(now - held.withLock({ $0.screenAskedAt })) >= Self.screenMilliseconds { followScreen(&seen) }
    let hasNews = session.needsReport(at: now) || session.screen?.untold.isEmpty == false
    guard
      seen.screen != session.screen || session.isIdle(at: now)
        || mayCall && (session.needsRefresh(at: now) || hasNews)
    else { return }
    try? withSession { session in
      try refresh(&session)
      guard session.needsReport(at: now) else { return }
      do {
        session.grant.user = try authorized(&session) { try link.call("GET", "session", token: $0) }
      } catch Problem.verificationRequired {
        // It has counted as use.
      }
      session.reported = now
    }
  }

  /// Whether the server has no session of ours left.
  func signOut() -> Bool {
    turn.withLock { _ in
      withExtendedLifetime(try? keychain.map { _ in try known.lock("session") }) {
        let isKnown = (try? reload()) != nil
        let token = held.withLock { $0.session?.grant.accessToken }
        end(telling: nil, because: nil)
        guard let token else { return isKnown }
        do { try link.send("DELETE", "session", token: token) } catch { return Problem(error).endsSession }
        return true
      }
    }
  }

  /// Ending such a session would lose the account, so only the server may.
  private func hasNoWayBack(_ user: User) -> Bool {
    user.guest && known.all.first { $0.id == user.id }?.device == nil
  }

  func remember(_ user: User, knownClient: String? = nil) {
    // Only a comfort for next time.
    try? known.update(user.id) {
      ($0.email, $0.hasPassword, $0.knownClient) = (
        user.email, user.hasPassword, knownClient ?? $0.knownClient
      )
    }
  }

  /// Runs `body` on the live session, and keeps what it makes of that, even if it then fails.
  private func withSession<Answer: Sendable>(_ body: (inout KeptSession) throws -> Answer) throws -> Answer {
    try turn.withLock { _ in
      let lock = try usesKeychain ? known.lock("session") : nil
      defer { withExtendedLifetime(lock) {} }
      do { try reload() } catch { throw keychainFailed(error) }
      guard var session = held.withLock({ $0.session }) else {
        throw end(telling: nil, because: .signInRequired)
      }
      let before = session
      followScreen(&session)
      if session.isIdle(at: now), hasNoWayBack(session.grant.user) {
        (session.active, session.screen) = (now, .init(seen: now))
      }
      tellScreen(&session)
      guard !session.isIdle(at: now) else {
        throw end(telling: "session?reason=idle", because: .sessionExpired)
      }
      let outcome = Result { try body(&session) }
      if case .failure(let problem as Problem) = outcome, problem.endsSession {
        throw end(telling: nil, because: problem)
      }
      if held.withLock({ $0.offlineAt != nil }) {
        session.isUnheard = true
      } else if session.reported != before.reported, !session.isScreenLocked {
        session.isUnheard = nil
      }
      try keep(
        &session,
        urgently: session.reported != before.reported || session.screen != before.screen
          || session.isUnheard != before.isUnheard)
      if feed.state != .signingIn, let current { feed.set(current) }
      return try outcome.get()
    }
  }

  private func followScreen(_ session: inout KeptSession) {
    held.withLock { $0.screenAskedAt = now }
    if let lock = try? biod.callBlocking(GetScreenLock()) { session.follow(lock, at: now) }
  }

  /// Only an outage makes it wait: a server may be too old to take it.
  private func tellScreen(_ session: inout KeptSession) {
    guard held.withLock({ $0.offlineAt }).map({ abs(now - $0) >= Self.retryMilliseconds }) ?? true else {
      return
    }
    while let change = session.screen?.untold.first {
      let seconds = (now - max(0, change.time)) / 1000
      let body = ScreenChange(locked: change.locked, secondsAgo: Double(max(0, seconds)))
      let token = session.grant.accessToken
      do { try online { try link.send("POST", "session/screen", body, token: token) } } catch {
        if Problem(error).isOutage { return }
      }
      session.screen?.untold.removeFirst()
      if change.locked { session.screen?.hasShortenedTokens = true }
    }
  }

  /// Activity alone is shared every 30 s, so that an idle process does not sign out a busy one.
  private func keep(_ session: inout KeptSession, urgently: Bool) throws {
    let isDue = held.withLock {
      if let active = $0.session?.active, active <= now { session.active = max(session.active, active) }
      $0.session = session
      return $0.isShared && (urgently || session.active >= $0.sharedActive + Self.retryMilliseconds)
    }
    do { if isDue { try keychain?.save(session) } } catch { throw keychainFailed(error) }
  }

  /// That signs out. But a guest who cannot sign in again keeps the session while `biod` is merely not running.
  private func keychainFailed(_ error: any Error) -> Problem {
    guard (error as? Refusal)?.kind == .unavailable, let last = known.all.first, last.email == nil,
      last.device == nil
    else { return end(telling: "session", because: .signInRequired) }
    return Problem(.unavailable, "\(error)")
  }

  /// Unless this process has a session that the keychain never got.
  private var usesKeychain: Bool { keychain != nil && held.withLock { $0.isShared || $0.session == nil } }

  private func reload() throws {
    guard usesKeychain else { return }
    var kept = try keychain?.load()
    if let keychain, keychain.isDisowned {
      if let old = kept.take() { try? link.send("DELETE", "session", token: old.grant.accessToken) }
      keychain.delete()
    }
    held.withLock {
      $0.sharedActive = kept?.active ?? 0
      if let own = $0.session, let active = kept?.active, own.grant.user.id == kept?.grant.user.id {
        kept?.active = max(active, own.active)
      }
      ($0.session, $0.isShared) = (kept, kept != nil)
    }
  }

  @discardableResult
  private func end(telling path: String?, because reason: Problem?) -> Problem {
    let mustDelete = usesKeychain
    let session = held.withLock { held in
      defer { held = Held() }
      return held.session
    }
    // The screen is told first: the network may take long.
    if session != nil || reason == nil, feed.state != .signingIn { feed.set(.signedOut(reason)) }
    if mustDelete { keychain?.delete() }
    if let path, let session { try? link.send("DELETE", path, token: session.grant.accessToken) }
    return reason ?? .signInRequired
  }

  private func authorized<Answer>(_ session: inout KeptSession, _ call: (_ token: String) throws -> Answer)
    throws -> Answer
  {
    try refresh(&session)
    do { return try online { try call(session.grant.accessToken) } } catch let problem as Problem
      where problem.kind == .tokenExpired || problem.kind == .sessionExpired && session.isUnheard == true
    {
      try refresh(&session, anyway: true)
      return try online { try call(session.grant.accessToken) }
    }
  }

  private func refresh(_ session: inout KeptSession, anyway: Bool = false) throws {
    guard anyway || session.needsRefresh(at: now) else { return }
    let body = Refresh(refreshToken: session.grant.refreshToken, activeMeanwhile: session.isUnheard)
    session.grant = try online { try link.call("POST", "session/refresh", body) }
    session.screen?.hasShortenedTokens = false
    session.received = now
    // The old token is spent, so the new must outlive whatever comes next.
    try keep(&session, urgently: true)
  }

  private func online<Answer>(_ call: () throws -> Answer) throws -> Answer {
    var isOffline = false
    defer { held.withLock { $0.offlineAt = isOffline ? now : nil } }
    do { return try call() } catch let problem as Problem {
      isOffline = problem.isOutage
      throw problem
    }
  }
}

extension Problem {
  fileprivate var isOutage: Bool { kind == .offline || kind == .unavailable }
  package var endsSession: Bool { kind == .signInRequired || kind == .sessionExpired }
}
