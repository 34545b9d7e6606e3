import BiodAuthCore
import BiodEventLoop
import BiodPosix

/// What is known of an account that has gone. The raw value starts the detail of its audit entry.
package enum Departure: String, CaseIterable {
  /// Root has said so.
  case deleted = "items kept, deleted"
  /// Its name has left `/etc/passwd`, which may be a slip in an editor.
  case missing = "items kept, no longer in /etc/passwd"
  /// The same, but another name came as it went.
  case perhapsRenamed = "items kept, deleted or renamed"

  /// The record that keeps an owner's ways in from an heir.
  private static let revocation = (kind: "revocation", name: "ways in")

  /// Puts what is kept under this name where no account reaches it, and removes nothing. Call this in a transaction.
  package func retire(_ name: String, in store: Store, detail: AuditDetail) throws {
    let owners = try store.vault.owners(named: name)
    for owner in owners where !owner.isRetired {
      if self != .perhapsRenamed {
        try store.vault.put([], for: owner, kind: Self.revocation.kind, name: Self.revocation.name)
      }
      try store.vault.empty(owner, into: owner.retired(avoiding: owners))
    }
    // This type also keeps the earlier entries from a namesake.
    try store.audit.record(.userForgotten, user: name, detail: "\(rawValue), \(detail)")
  }

  /// Removes the owner's revocation, and returns whether there was one.
  @discardableResult
  package static func takeRevocation(of owner: Owner, in store: Store) throws -> Bool {
    let isRevoked = try store.vault.has(owner, kind: revocation.kind, name: revocation.name)
    try store.vault.remove(for: owner, kind: revocation.kind, name: revocation.name)
    return isRevoked
  }

  /// The accounts that have gone since this store saved a backup at `time`. None if that backup is another store's.
  @Loop static func all(in audit: AuditLog, sinceBackupAt time: Timestamp) async throws -> [Name: Departure] {
    var (query, events) = (AuditQuery(), [AuditEvent]())
    (query.type, query.since, query.until) = (
      .backupSaved, time, Timestamp(milliseconds: time.milliseconds &+ 1)
    )
    guard try await !audit.search(query).isEmpty else { return [:] }
    (query.type, query.until) = (.userForgotten, nil)
    while case let more = try await audit.search(query), let last = more.last {
      events += more
      query.after = last.id
    }
    let found = events.compactMap { event in
      allCases.first { event.detail?.hasPrefix($0.rawValue + ",") == true }.map { (Name(event.user), $0) }
    }
    return Dictionary(found) { earlier, _ in earlier }
  }
}
