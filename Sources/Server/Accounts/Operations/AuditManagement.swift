import BiodAuthCore
import BiodPosix

/// What the upkeep remembers between one pruning and the next.
struct PruningState {
  /// Since when the clock has run with no jump, and when it was last read.
  var steady: (since: Timestamp, last: Timestamp)?
  /// Nothing from before this is left.
  var done: Timestamp?
}

// Removing old audit entries.
extension Accounts {
  /// Returns how many went.
  package func pruneAudit() throws -> Int {
    let cutoff = auditCutoff(at: store.clock())
    var total = 0
    while case let count = try prunePage(before: cutoff), count > 0 { total += count }
    return total
  }

  /// It waits until the clock has run steadily for an hour: one that is years ahead for a moment, as before the
  /// time is set at boot, would erase the whole log.
  func pruneAuditIfDue(at now: Timestamp) throws {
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
    Timestamp(milliseconds: (now.seconds / 86400 - Int64(policy.auditDays)) * 86_400_000)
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
