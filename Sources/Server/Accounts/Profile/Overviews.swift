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

/// Shows an account to its owner. Sessions and events come newest first.
package struct Overviews: Sendable {
  let store: AccountStore
  let access: SessionAccess

  package func overview(_ requester: Requester) throws -> Overview {
    let overview = try access.read(for: requester) { session, records in
      let account = try records.account(of: session)
      return try Overview(
        user: account.user, devices: account.devices, passkeys: account.passkeys,
        sessions: access.lifetimes.sessions(of: account.id, current: session.id, records),
        history: records.history(of: account))
    }
    try reportAltered(overview.history, to: requester)
    return overview
  }

  package func devices(_ requester: Requester) throws -> [Device] {
    try access.read(for: requester) { try $1.account(of: $0).devices }
  }

  package func passkeys(_ requester: Requester) throws -> [Passkey] {
    try access.read(for: requester) { try $1.account(of: $0).passkeys }
  }

  package func sessions(_ requester: Requester) throws -> [SessionInfo] {
    try access.read(for: requester) { try access.lifetimes.sessions(of: $0.account, current: $0.id, $1) }
  }

  package func history(_ requester: Requester) throws -> [HistoryEntry] {
    let events = try access.read(for: requester) { try $1.history(of: $1.account(of: $0)) }
    try reportAltered(events, to: requester)
    return events
  }

  /// An entry is bound to the one before it, which may be anyone's, so this locks no account.
  private func reportAltered(_ entries: [HistoryEntry], to requester: Requester) throws {
    guard let altered = entries.map(\.event).first(where: { $0.content == nil }) else { return }
    try store.write(for: requester) {
      try $0.log.record(.tampering, user: altered.user, detail: "audit entry \(altered.id)", burst: 1)
    }
  }
}
