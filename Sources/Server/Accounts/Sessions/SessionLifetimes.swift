import BiodAuthCore
import BiodPosix

// What only a client can know of its user: that the screen is locked, or that they worked on through an outage.
extension Accounts {
  /// Either change restarts the idle limit. A lock also ends the present tokens with that limit, so that a
  /// backend which goes on checking one does not keep the session alive. A change that comes late is only audited.
  package func noteScreen(_ change: ScreenChange, by requester: Requester) throws {
    guard (0...1e9).contains(change.secondsAgo) else {
      throw Problem(.invalidRequest, "secondsAgo must be from 0 to 1000000000.")
    }
    try store.write(for: requester) { records in
      var (session, until) = try session(ofTokenIn: records)
      guard session.ending == nil || session.ending == .unheard else { throw Problem.signInRequired }
      let time = records.now.adding(seconds: -Int64(change.secondsAgo))
      try records.auditSparingly(
        change.locked ? .screenLocked : .screenUnlocked, session.account, device: session.device,
        "at \(time.universal), session \(session.id)")
      guard session.ending == nil, !hasRunOut(session, at: records.now), records.now < until else { return }
      try records.noteUse(of: session.id, at: time)
      guard change.locked, !session.isLasting else { return }
      until = time.adding(seconds: Int64(policy.idleSeconds))
      session.access.until = min(session.access.until, until)
      session.previous.until = min(session.previous.until, until)
      try records.saveTokens(of: session)
    }
  }

  /// Until when a refresh can restore the session. Nil unless all that has ended it is that the server heard
  /// nothing from an app, and not for too long.
  func restoreDeadline(of session: Session, at now: Timestamp) -> Timestamp? {
    guard !session.family.isEmpty,
      session.ending == .unheard || session.ending == nil && hasRunOut(session, at: now)
    else { return nil }
    let used = lastUse(of: session)
    let deadline = min(
      used.adding(seconds: Int64(policy.offlineSeconds)),
      session.started.adding(seconds: Session.longestSeconds))
    return used <= now && now < deadline ? deadline : nil
  }
}
