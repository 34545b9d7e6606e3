import BiodAuthCore
import BiodBase64
import BiodPosix
import BiodSodium

/// Gives out a session's tokens: at a sign-in, and at each refresh.
package struct Grants: Sendable {
  private static let accessSeconds: Int64 = 15 * 60

  let store: AccountStore
  let lifetimes: SessionLifetimes
  let providers: [ProviderRule]
  /// Whether an account that has not proved an email gets a backend token.
  let allowsUnverified: Bool

  /// Every way in ends here. `proved` is when the user showed who they are, if that was not just now.
  func startSession(
    _ account: Account, by method: String, device: String = "", proved: Timestamp? = nil, _ records: Records
  ) throws -> Grant {
    try account.requireUnlocked(for: method, records)
    let tie = ProviderTie(of: account, under: providers)
    try tie?.requireCurrent(account, for: method, records)
    // Its cookie is about to be overwritten, after which nobody could sign it out.
    if records.requester.isBrowser, let old = try? Tokens.session(ofTokenIn: records).session,
      old.ending == nil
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

  /// Trades a refresh token for the next pair. It does not count as use. The token before goes on giving
  /// the same, for a client that lost the answer or asked twice. Any older one may be stolen, and ends the session.
  /// With `activeMeanwhile`, the client says that its user was never idle, though it could not tell the server.
  package func refresh(_ form: Refresh, by requester: Requester) throws -> Grant {
    let (token, activeMeanwhile) = (form.refreshToken, form.activeMeanwhile == true)
    return try store.write(for: requester) { records in
      guard case (var session, let family)? = try Tokens.session(ofRefreshToken: token, records) else {
        throw Problem.signInRequired
      }
      let restores = activeMeanwhile && lifetimes.restoreDeadline(of: session, at: records.now) != nil
      if !restores { try lifetimes.requireLive(session, at: records.now) }
      let given = try Tokens.digest("refresh", token, session, records)
      let isRepeat = secretsMatch(session.previousRefresh, given)
      guard isRepeat || secretsMatch(session.refresh, given) else {
        try records.end(session, as: .reused)
        throw Recorded(problem: .signInRequired)
      }
      let user = try records.user(of: session)
      if !user.providers.isEmpty,
        let tie = ProviderTie(of: try records.account(of: session), under: providers),
        tie.deadline <= records.now
      {
        try records.end(session, as: .expired)
        throw Recorded(problem: .sessionExpired)
      }
      if restores { try records.restore(session) }
      if !isRepeat { (session.previousRefresh, session.seed) = (given, randomBytes(32)) }
      // A late repeat gets the same refresh token and a new access token, so that the old one's life is not extended.
      let until = records.now.adding(seconds: Self.accessSeconds)
      if !isRepeat || session.access.until.adding(seconds: 60) < until {
        (session.previous, session.access.until) = (session.access, until)
      }
      let next: (String) -> String = { [session] kind in
        Base64.url.encode(keyedHash(Array("\(kind) \(token)".utf8), key: session.seed))
      }
      let secrets = (
        family: family, access: next("access \(session.access.until.milliseconds)"),
        refresh: next("refresh")
      )
      let grant = try issueTokens(for: &session, from: secrets, to: user, records)
      try records.saveTokens(of: session)
      try records.audit(
        .tokenRefreshed, session.account, device: session.device,
        "session \(session.id)\(isRepeat ? ", again" : "")")
      return grant
    }
  }

  private func issueTokens(
    for session: inout Session, from secrets: (family: String, access: String, refresh: String),
    to user: User, _ records: Records
  ) throws -> Grant {
    let (access, refresh) = (
      "\(session.id).\(secrets.access)", "\(session.id).\(secrets.family).\(secrets.refresh)"
    )
    let backend = Tokens.backendToken(for: access, session)
    session.access.digest = try Tokens.digest("backend", backend, session, records)
    session.family = try Tokens.digest("family", secrets.family, session, records)
    session.refresh = try Tokens.digest("refresh", refresh, session, records)
    return Grant(
      accessToken: access, refreshToken: refresh,
      backendToken: allowsUnverified || user.verified ? backend : nil,
      expiresIn: Int32(clamping: (session.access.until.milliseconds - records.now.milliseconds + 999) / 1000),
      idleLimit: session.isLasting ? .max : lifetimes.idleSeconds, user: user)
  }
}
