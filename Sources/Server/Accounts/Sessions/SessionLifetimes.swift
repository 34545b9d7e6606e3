import BiodPosix

/// How long a session lasts.
struct SessionLifetimes: Sendable {
  /// How far instances' clocks may differ. A session used later than that has seen the clock set back.
  private static let skewSeconds: Int64 = 60

  let idleSeconds: Int32
  let offlineSeconds: Int
  /// When sessions were last used, where the database has yet to hear of it.
  let recentUse: Lock<(times: [String: Timestamp], written: Timestamp?)>

  func requireLive(_ session: Session, at now: Timestamp) throws {
    guard [nil, .expired, .unheard].contains(session.ending) else { throw Problem.signInRequired }
    guard session.ending == nil, !hasRunOut(session, at: now) else { throw Problem.sessionExpired }
  }

  func hasRunOut(_ session: Session, at now: Timestamp) -> Bool {
    guard !session.isLasting else { return false }
    let used = lastUse(of: session)
    return !(used.adding(seconds: -Self.skewSeconds)..<used.adding(seconds: Int64(idleSeconds)))
      .contains(now)
      || now >= session.started.adding(seconds: Session.longestSeconds)
  }

  private func lastUse(of session: Session) -> Timestamp {
    max(session.used, recentUse.withLock { $0.times[session.id] } ?? session.used)
  }

  /// Those that are live, and those that could be again.
  func sessions(of account: String, current: String?, _ records: Records) throws -> [SessionInfo] {
    let since = records.now.adding(seconds: -Int64(offlineSeconds))
    let found = try records.sessions(of: account, orUnheardSince: since)
    return found.sorted { $0.started > $1.started }.compactMap { session in
      let deadline = restoreDeadline(of: session, at: records.now)
      guard deadline != nil || session.ending == nil && !hasRunOut(session, at: records.now) else {
        return nil
      }
      return SessionInfo(
        id: session.id, method: session.method, device: session.device.isEmpty ? nil : session.device,
        browser: session.family.isEmpty, started: session.started.universal,
        lastUsed: lastUse(of: session).universal, current: session.id == current,
        restorableUntil: deadline?.universal)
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
      used.adding(seconds: Int64(offlineSeconds)),
      session.started.adding(seconds: Session.longestSeconds))
    return used <= now && now < deadline ? deadline : nil
  }
}
