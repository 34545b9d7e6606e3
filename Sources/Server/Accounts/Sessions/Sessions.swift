import BiodAuthCore
import BiodPosix

/// What a client does with its session: checking it, taking it up, and ending it.
package struct Sessions: Sendable {
  let store: AccountStore
  let access: SessionAccess
  /// Whether an account that has not proved an email passes the token check.
  let allowsUnverified: Bool

  /// The token check, which counts as use. It returns the `User` in JSON, as that is how it is sealed.
  package func checkToken(_ requester: Requester) throws -> [UInt8] {
    let (json, isRefused) = try access.read(for: requester, orItsBackend: true) { session, records in
      try (records.userJSON(of: session), !allowsUnverified && !records.user(of: session).verified)
    }
    // Whichever token it is, since a user could send a backend either.
    guard !isRefused else { throw Problem.verificationRequired }
    return json
  }

  /// The id of the open session that an access or refresh token is of, late or not. It does not count as use.
  package func sessionID(of token: String) -> String? {
    try? store.read(for: Requester(address: nil, token: token)) { records in
      let session =
        try Tokens.session(ofRefreshToken: token, records)?.session
        ?? Tokens.session(ofTokenIn: records).session
      return [nil, .unheard].contains(session.ending) ? session.id : nil
    }
  }

  /// A new process has taken up the session. Other instances hear of this use at once.
  package func resume(_ requester: Requester) throws -> User {
    try access.write(for: requester, durable: false) { session, account, records in
      try records.noteUse(of: session.id, at: records.now)
      try records.auditSparingly(.sessionResumed, account.id, device: session.device, "session \(session.id)")
      return account.user
    }
  }

  /// Takes an access token that has run out, too. `timedOut` is the client applying the idle limit.
  package func signOut(_ requester: Requester, timedOut: Bool = false) throws {
    try store.write(for: requester) { records in
      let session = try Tokens.session(ofTokenIn: records).session
      guard !timedOut || !session.isLasting else { return }
      if session.ending == nil { try records.end(session, as: timedOut ? .expired : .signedOut) }
      if session.ending == .unheard { try records.forbidRestoring(session) }
    }
  }

  package func revoke(_ id: String, by requester: Requester) throws {
    try store.write(for: requester) { records in
      let own = try access.liveSession(records)
      guard let session = try records.session(id), session.account == own.account,
        [nil, .unheard].contains(session.ending)
      else {
        throw Problem(.notFound, "This account has no such session.")
      }
      try records.end(session, as: .revoked)
    }
  }

  /// Either change restarts the idle limit. A lock also ends the present tokens with that limit, so that a
  /// backend which goes on checking one does not keep the session alive. A change that comes late is only audited.
  package func noteScreen(_ change: ScreenChange, by requester: Requester) throws {
    guard (0...1e9).contains(change.secondsAgo) else {
      throw Problem(.invalidRequest, "secondsAgo must be from 0 to 1000000000.")
    }
    try store.write(for: requester) { records in
      var (session, until) = try Tokens.session(ofTokenIn: records)
      guard session.ending == nil || session.ending == .unheard else { throw Problem.signInRequired }
      let time = records.now.adding(seconds: -Int64(change.secondsAgo))
      try records.auditSparingly(
        change.locked ? .screenLocked : .screenUnlocked, session.account, device: session.device,
        "at \(time.universal), session \(session.id)")
      guard session.ending == nil, !access.lifetimes.hasRunOut(session, at: records.now), records.now < until
      else {
        return
      }
      try records.noteUse(of: session.id, at: time)
      guard change.locked, !session.isLasting else { return }
      until = time.adding(seconds: Int64(access.lifetimes.idleSeconds))
      session.access.until = min(session.access.until, until)
      session.previous.until = min(session.previous.until, until)
      try records.saveTokens(of: session)
    }
  }
}
