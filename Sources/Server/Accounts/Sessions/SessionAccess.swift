import BiodPosix

/// Finds the session and the account that a request's token stands for. Each call counts as use of the session.
package struct SessionAccess: Sendable {
  private static let recentSeconds: Int64 = 5 * 60

  let store: AccountStore
  let lifetimes: SessionLifetimes

  package func user(of requester: Requester) throws -> User {
    try read(for: requester) { try $1.user(of: $0) }
  }

  /// A read for whoever is signed in.
  func read<Result>(
    for requester: Requester, orItsBackend: Bool = false, _ body: (Session, Records) throws -> Result
  ) throws -> Result {
    let (session, now, result) = try store.read(for: requester) { records in
      let session = try liveSession(records, orItsBackend: orItsBackend)
      return (session, records.now, try body(session, records))
    }
    // The upkeep writes this use within 10 s. Near the limit, the other instances must hear sooner than that.
    if session.used.adding(seconds: Int64(max(lifetimes.idleSeconds / 2, lifetimes.idleSeconds - 20))) <= now
    {
      try? store.write(for: requester, durable: false) { try $0.noteUse(of: session.id, at: $0.now) }
    }
    return result
  }

  /// A transaction for whoever is signed in. It is for `body` to save the account.
  func write<Result>(
    for requester: Requester, recently: Bool = false, durable: Bool = true,
    _ body: (Session, inout Account, Records) throws -> Result
  ) throws -> Result {
    try store.write(for: requester, durable: durable) { records in
      var (session, account) = try signedIn(records, recently: recently)
      return try body(session, &account, records)
    }
  }

  /// `recently` asks for a sign-in within five minutes, of an account that has a way to sign in.
  func signedIn(_ records: Records, recently: Bool = false) throws -> (session: Session, account: Account) {
    let session = try liveSession(records)
    let account = try records.account(of: session)
    guard
      !recently || account.hasNoWayToSignIn
        || records.now < session.proved.adding(seconds: Self.recentSeconds)
    else { throw Problem.recentSignInRequired }
    return (session, account)
  }

  /// The requester's session, which this uses.
  func liveSession(_ records: Records, orItsBackend: Bool = false) throws -> Session {
    let (session, until) = try Tokens.session(ofTokenIn: records, orItsBackend: orItsBackend)
    try lifetimes.requireLive(session, at: records.now)
    guard records.now < until else {
      throw Problem(.tokenExpired, "The access token has expired. Refresh it.")
    }
    lifetimes.recentUse.withLock { $0.times[session.id] = records.now }
    records.progress.session = (session.account, session.device)
    return session
  }
}
