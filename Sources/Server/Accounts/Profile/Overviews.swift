import BiodAuthCore
import BiodPosix

/// All that an account's owner can see of it.
package struct Overview {
  package let user: User
  package let devices: [Device]
  package let passkeys: [Passkey]
  package let sessions: [SessionInfo]
  package let history: [HistoryEntry]
}

// Showing an account to its owner. Sessions and events come newest first.
extension Accounts {
  package func overview(_ requester: Requester) throws -> Overview {
    let overview = try read(inSessionOf: requester) { session, records in
      let account = try account(of: session, records)
      return try Overview(
        user: account.user, devices: account.devices, passkeys: account.passkeys,
        sessions: sessions(of: account.id, current: session.id, records),
        history: records.history(of: account))
    }
    try reportAltered(overview.history, to: requester)
    return overview
  }

  package func user(_ requester: Requester) throws -> User {
    try read(inSessionOf: requester) { try $1.user(of: $0) }
  }

  package func devices(_ requester: Requester) throws -> [Device] {
    try read(inSessionOf: requester) { try account(of: $0, $1).devices }
  }

  package func sessions(_ requester: Requester) throws -> [SessionInfo] {
    try read(inSessionOf: requester) { try sessions(of: $0.account, current: $0.id, $1) }
  }

  package func history(_ requester: Requester) throws -> [HistoryEntry] {
    let events = try read(inSessionOf: requester) { try $1.history(of: account(of: $0, $1)) }
    try reportAltered(events, to: requester)
    return events
  }

  /// Those that are live, and those that could be again.
  func sessions(of account: String, current: String?, _ records: Records) throws -> [SessionInfo] {
    let since = records.now.adding(seconds: -Int64(policy.offlineSeconds))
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

  /// An entry is bound to the one before it, which may be anyone's, so this locks no account.
  private func reportAltered(_ entries: [HistoryEntry], to requester: Requester) throws {
    guard let altered = entries.map(\.event).first(where: { $0.content == nil }) else { return }
    try store.write(for: requester) {
      try $0.log.record(.tampering, user: altered.user, detail: "audit entry \(altered.id)", burst: 1)
    }
  }
}
