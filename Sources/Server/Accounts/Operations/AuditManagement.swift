import BiodAuthCore
import BiodPosix

/// Showing and checking the audit log, and removing its old entries.
package struct AuditManagement: Sendable {
  /// What the upkeep remembers between one pruning and the next.
  struct PruningState {
    /// Since when the clock has run with no jump, and when it was last read.
    var steady: (since: Timestamp, last: Timestamp)?
    /// Nothing from before this is left.
    var done: Timestamp?
  }

  let store: AccountStore
  let days: Int
  let pruning: Lock<PruningState>

  package func events(matching query: AuditQuery) throws -> [AuditEvent] {
    try store.read(for: .server) { try $0.unsealed($0.log.page(query)) }
  }

  /// Returns how many entries there are. `progress` hears how many are done, and of how many.
  package func verifyLog(progress: (_ done: Int64, _ total: Int64) -> Void) throws -> Int64 {
    try store.holdingKey { connection in
      try connection.renewKey()
      let log = connection.store.audit
      var link = AuditLog.Link.start
      while true {
        switch try log.verify(after: link) {
        case .intact(let entries):
          guard
            let account = try Records(connection, for: .server, at: store.clock()).accountWithLostAuditKey()
          else { return entries }
          try connection.transaction(durable: true) {
            try log.record(.tampering, user: account, detail: "audit key")
          }
          throw Problem(.conflict, "The key to the audit details of \(account) was removed or altered.")
        case .goodUpTo(let next):
          link = next
          progress(next.id, try log.lastID())
        case .broken(let id):
          try connection.transaction(durable: true) {
            try log.record(.tampering, user: "", detail: "audit entry \(id)")
          }
          throw Problem(
            .conflict, "The audit log was altered at entry \(id). Trust only the entries before it.")
        }
      }
    }
  }

  /// Returns how many went.
  package func pruneLog() throws -> Int {
    let cutoff = auditCutoff(at: store.clock())
    var total = 0
    while case let count = try prunePage(before: cutoff), count > 0 { total += count }
    return total
  }

  /// It waits until the clock has run steadily for an hour: one that is years ahead for a moment, as before the
  /// time is set at boot, would erase the whole log.
  func pruneLogIfDue(at now: Timestamp) throws {
    let cutoff = auditCutoff(at: now)
    let isDue = pruning.withLock { state in
      let since = state.steady.flatMap { abs(now.seconds - $0.last.seconds) <= 60 ? $0.since : nil } ?? now
      state.steady = (since, now)
      return since.adding(seconds: 3600) <= now && state.done != cutoff
    }
    if isDue, try (0..<10).contains(where: { _ in try prunePage(before: cutoff) == 0 }) {
      pruning.withLock { $0.done = cutoff }
    }
  }

  /// The start of a day, so that the entries which record a pruning stay few.
  private func auditCutoff(at now: Timestamp) -> Timestamp {
    Timestamp(milliseconds: (now.seconds / 86400 - Int64(days)) * 86_400_000)
  }

  private func prunePage(before cutoff: Timestamp) throws -> Int {
    try store.write(for: .server, durable: false) { records in
      guard try records.upgradeTime() ?? records.now < cutoff else { return 0 }
      let count = try records.log.prune(before: cutoff, now: records.now)
      if count > 0 { try records.auditSparingly(.auditPruned, nil, "before \(cutoff.universal)", burst: 1) }
      return count
    }
  }
}
