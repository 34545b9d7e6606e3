import BiodAuthCore
import BiodEventLoop
import BiodPosix
import BiodProtocol

/// What the daemon does to its store unasked: it sweeps, finishes an interrupted rotation, and prunes the audit log. It
/// has no timer, and looks just after the store has been used.
@Loop package final class Upkeep {
  private let store: Store
  private let keyFile: MasterKeyFile
  /// `audit-days`, if it is set.
  private let chosenDays: Int?
  private let clock: () -> Timestamp
  private var lastDay: Int64?
  private var isRunning = false
  private var isSweeping = false
  /// One step at a time, however many tasks wait for the last.
  private let sweeping = Gate()

  package init(store: Store, keyFile: MasterKeyFile, days: Int?, clock: @escaping () -> Timestamp) {
    (self.store, self.keyFile, chosenDays, self.clock) = (store, keyFile, days, clock)
    keyFile.database.afterUse = { [weak self] in self?.runIfDue() }
  }

  /// Returns once none of these owners' records are being swept.
  package func sweep(_ owners: [Owner]) async throws {
    while try owners.contains(where: store.vault.isSweeping) { try await takeSweepStep() }
  }

  private func takeSweepStep() async throws {
    _ = try await sweeping.pass { try await keyFile.database.inBackground(store.vault.continueSweeping) }
  }

  private func sweepIfDue() {
    guard store.vault.mayBeSweeping, !isSweeping else { return }
    isSweeping = true
    Loop.spawn { [self] in
      defer { isSweeping = false }
      do { while store.vault.mayBeSweeping { try await takeSweepStep() } } catch {
        logThinned("cannot sweep the store: \(error)")
      }
    }
  }

  package func runIfDue() {
    sweepIfDue()
    let day = clock().seconds / 86400
    guard !isRunning, keyFile.gate.isIdle, day != lastDay || store.previousKey != nil else { return }
    (isRunning, lastDay) = (true, day)
    Loop.spawn { [self] in
      defer { isRunning = false }
      do {
        if store.previousKey != nil { try await KeyRotation(of: store, in: keyFile).finish() }
        if try !isHeld(), try cutoff() != nil { _ = try await prune(before: nil, for: nil) }
        while try store.audit.isDigestBehind(),
          try await keyFile.database.inBackground(store.audit.digestPage)
        {}
      } catch { logThinned("cannot look after the store: \(error)") }
    }
  }

  /// Returns how many entries went. With no `root`, nobody has asked.
  package func prune(before chosen: Timestamp?, for root: Administrator?) async throws -> Int {
    // The gate keeps a restore from putting another log in this one's place.
    try await keyFile.gate.pass {
      // Whoever names a date has agreed to no more than that.
      if root != nil, chosen == nil, try store.audit.isHeld() { try store.durably(store.audit.endHold) }
      guard try chosen != nil || !isHeld(), let cutoff = try chosen ?? cutoff() else { return 0 }
      let detail: AuditDetail =
        root.map { "before \(cutoff.universal), \($0.detail)" } ?? "before \(cutoff.universal)"
      var total = 0
      while true {
        let count = try await keyFile.database.inBackground {
          try keyFile.database.transaction(durable: false) {
            let count = try store.audit.prune(before: cutoff, now: clock())
            // With the first page, so that no kill leaves a cut that is not recorded.
            if total == 0, count > 0 {
              try store.audit.record(.auditPruned, user: root?.name ?? "", detail: detail)
            }
            return count
          }
        }
        guard count > 0 else { return total }
        total += count
      }
    }
  }

  /// If old entries are kept only because nobody has said that they may go.
  package func finding() throws -> Finding? {
    guard try isHeld(), try cutoff() != nil else { return nil }
    return Finding(
      subject: "audit log",
      message: Phrase("The audit log is over a year long, and is kept whole.")
        .orAtTerminal(
          "The audit log is over a year long, and is kept whole until you set audit-days in biod.conf or run: sudo biodctl audit prune"
        ),
      mend: .pruneAudit)
  }

  private func isHeld() throws -> Bool { try chosenDays == nil && store.audit.isHeld() }

  private func cutoff() throws -> Timestamp? {
    try store.audit.start(ofLastDaysInUse: chosenDays ?? AuditLog.usualDays, at: clock())
  }
}
