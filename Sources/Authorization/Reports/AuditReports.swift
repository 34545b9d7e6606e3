import BiodAuthCore
import BiodEventLoop
import BiodPosix
import BiodProtocol
import BiodStorage

/// Reading, verifying and pruning the audit log.
@Loop package struct AuditReports {
  let approver: Approver
  let audit: AuditLog
  let upkeep: Upkeep
  /// Keeps a restore from putting another log in this one's place.
  let gate: Gate
  let clock: () -> Timestamp

  package func readAudit(_ call: ReadAudit, for caller: Caller) async throws -> AuditPage {
    AuditPage(try await audit.search(query(call, for: caller)))
  }

  package func readAuditLines(_ call: ReadAudit, for caller: Caller) async throws -> AuditLines {
    AuditLines(try await audit.search(query(call, for: caller)))
  }

  package func readHistory(_ call: ReadHistory, for caller: Caller) async throws -> History {
    try await audit.history(of: approver.owner(named: call.user, for: caller).name, before: call.before)
  }

  package func pruneAudit(_ call: PruneAudit, for caller: Caller) async throws -> AuditCut {
    let root = try await caller.asAdministrator()
    let before = call.before.map(Timestamp.init)
    guard before ?? clock() <= clock() else {
      throw Refusal(.invalidInput, "That date is yet to come, so nothing was removed. Give an earlier one.")
    }
    return AuditCut(pruned: try await upkeep.prune(before: before, for: root))
  }

  private func query(_ call: ReadAudit, for caller: Caller) async throws -> AuditQuery {
    var query = AuditQuery()
    let readsAll = caller.isPrivileged && call.user == nil
    query.user = readsAll ? nil : try await approver.owner(named: call.user, for: caller).name
    query.since = call.since.map(Timestamp.init)
    query.skipsForgottenPast = !caller.isPrivileged
    query.until = call.until.map(Timestamp.init)
    query.after = call.after
    query.type = try call.type.map(AuditType.init(typed:))
    return query
  }

  package func verifyAudit(_ call: VerifyAudit, for caller: Caller) async throws -> AuditCheck {
    try caller.requirePrivilege()
    return try await gate.pass { try await verifyChain(for: caller) }
  }

  private func verifyChain(for caller: Caller) async throws -> AuditCheck {
    var link = AuditLog.Link.start
    while true {
      switch try audit.verify(after: link) {
      case .intact(let entries): return AuditCheck(entries: entries)
      case .broken(let id):
        audit.note(.tampering, user: "", detail: "audit entry \(id)")
        throw Refusal(
          .tampered, "The audit log was altered at entry \(id). Trust only the entries before it.")
      case .goodUpTo(let next):
        // At most a hundred reports, since without a terminal each is a line.
        let total = max(try audit.lastID(), 1)
        let step = (total - 1) / 100 + 1
        if next.id / step > link.id / step {
          caller.report(
            RequestProgress(
              .stage, Phrase(verbatim: "entries checked"), done: Int(next.id), total: Int(total)))
        }
        link = next
        try await giveWay()  // Logins go on between pages.
      }
    }
  }
}
