import BiodAuthCore
import BiodBase64
import BiodPosix
import BiodSodium

// A session's tokens: making, checking and refreshing them.
//
// The access token does everything, and stays with the client. The backend token passes the token check and does
// nothing else. It is a hash of the access token, so one stored digest checks both, and neither the backend nor
// the database can work back from it.
extension Accounts {
  static let accessSeconds: Int64 = 15 * 60
  private static let backendMark = ".backend."

  /// The token check, which counts as use. It returns the `User` in JSON, as that is how it is sealed.
  package func check(_ requester: Requester) throws -> [UInt8] {
    let (json, isRefused) = try read(inSessionOf: requester, orItsBackend: true) { session, records in
      (
        try records.userJSON(of: session),
        try !policy.allowsUnverifiedTokens && !records.user(of: session).verified
      )
    }
    // Whichever token it is, since a user could send a backend either.
    guard !isRefused else { throw Problem.verificationRequired }
    return json
  }

  /// The id of the open session that an access or refresh token is of, late or not. It does not count as use.
  package func sessionID(of token: String) -> String? {
    try? store.read(for: Requester(address: nil, token: token)) { records in
      let session =
        try self.session(ofRefreshToken: token, records)?.session ?? session(ofTokenIn: records).session
      return [nil, .unheard].contains(session.ending) ? session.id : nil
    }
  }

  /// Trades a refresh token for the next pair. It does not count as use. The token before goes on giving
  /// the same, for a client that lost the answer or asked twice. Any older one may be stolen, and ends the session.
  /// With `activeMeanwhile`, the client says that its user was never idle, though it could not tell the server.
  package func refresh(_ token: String, activeMeanwhile: Bool = false, by requester: Requester) throws
    -> Grant
  {
    try store.write(for: requester) { records in
      guard case (var session, let family)? = try session(ofRefreshToken: token, records) else {
        throw Problem.signInRequired
      }
      let restores = activeMeanwhile && restoreDeadline(of: session, at: records.now) != nil
      if !restores { try requireLive(session, at: records.now) }
      let given = try digest("refresh", token, session, records)
      let isRepeat = secretsMatch(session.previousRefresh, given)
      guard isRepeat || secretsMatch(session.refresh, given) else {
        try records.end(session, as: .reused)
        throw Recorded(problem: .signInRequired)
      }
      let user = try records.user(of: session)
      if !user.providers.isEmpty, let tie = ProviderTie(of: try account(of: session, records), under: policy),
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

  /// A read for whoever is signed in.
  func read<Result>(
    inSessionOf requester: Requester, orItsBackend: Bool = false, _ body: (Session, Records) throws -> Result
  ) throws -> Result {
    let (session, now, result) = try store.read(for: requester) { records in
      let session = try liveSession(records, orItsBackend: orItsBackend)
      return (session, records.now, try body(session, records))
    }
    // The upkeep writes this use within 10 s. Near the limit, the other instances must hear sooner than that.
    if session.used.adding(seconds: Int64(max(policy.idleSeconds / 2, policy.idleSeconds - 20))) <= now {
      try? store.write(for: requester, durable: false) { try $0.noteUse(of: session.id, at: $0.now) }
    }
    return result
  }

  /// The requester's session, which this uses.
  func liveSession(_ records: Records, orItsBackend: Bool = false) throws -> Session {
    let (session, until) = try session(ofTokenIn: records, orItsBackend: orItsBackend)
    try requireLive(session, at: records.now)
    guard records.now < until else {
      throw Problem(.tokenExpired, "The access token has expired. Refresh it.")
    }
    recentUse.withLock { $0.times[session.id] = records.now }
    records.acting.session = (session.account, session.device)
    return session
  }

  func session(ofTokenIn records: Records, orItsBackend: Bool = false) throws -> (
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

  func issueTokens(
    for session: inout Session, from secrets: (family: String, access: String, refresh: String),
    to user: User,
    _ records: Records
  ) throws -> Grant {
    let (access, refresh) = (
      "\(session.id).\(secrets.access)", "\(session.id).\(secrets.family).\(secrets.refresh)"
    )
    let backend = backendToken(for: access, session)
    session.access.digest = try digest("backend", backend, session, records)
    session.family = try digest("family", secrets.family, session, records)
    session.refresh = try digest("refresh", refresh, session, records)
    return Grant(
      accessToken: access, refreshToken: refresh,
      backendToken: policy.allowsUnverifiedTokens || user.verified ? backend : nil,
      expiresIn: Int32(clamping: (session.access.until.milliseconds - records.now.milliseconds + 999) / 1000),
      idleLimit: session.isLasting ? .max : policy.idleSeconds, user: user)
  }

  /// Nil unless the token has its session's secret, though it may be an old one.
  private func session(ofRefreshToken token: String, _ records: Records) throws -> (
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

  private func backendToken(for access: String, _ session: Session) -> String {
    session.id + Self.backendMark + Base64.url.encode(sha256(Array(access.utf8)))
  }

  private func digest(_ kind: String, _ secret: String, _ session: Session, _ records: Records) throws
    -> [UInt8]
  {
    try records.digest(parts(kind, secret, session), of: session.account)
  }

  /// A row that is moved to another account, or made to look recent, matches no token.
  private func parts(_ kind: String, _ secret: String, _ session: Session) -> [String] {
    [kind, secret, session.account, String(session.proved.milliseconds)]
  }
}
