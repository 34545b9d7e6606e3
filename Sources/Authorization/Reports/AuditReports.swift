import BiodAuthCore
import BiodEventLoop
import BiodPosix
import BiodProtocol

// Reading, verifying and pruning the audit log.
extension Authority {
  package func readAudit(_ call: ReadAudit, for caller: Caller) async throws -> AuditPage {
    AuditPage(try await page(query(call, for: caller)))
  }

  package func readAuditLines(_ call: ReadAudit, for caller: Caller) async throws -> AuditLines {
    AuditLines(try await page(query(call, for: caller)))
  }

  package func pruneAudit(_ call: PruneAudit, for caller: Caller) async throws -> AuditCut {
    try caller.requirePrivilege()
    let before = call.before.map(Timestamp.init)
    guard before ?? clock() <= clock() else {
      throw Refusal(.invalidInput, "That date is yet to come, so nothing was removed. Give an earlier one.")
    }
    return AuditCut(pruned: try await upkeep.prune(before: before, for: caller))
  }

  /// The accounts that have gone since this store saved a backup at `time`. None if that backup is another store's.
  func departures(sinceBackupAt time: Timestamp) async throws -> [Name: Departure] {
    var (query, events) = (AuditQuery(), [AuditEvent]())
    (query.type, query.since, query.until) = (
      .backupSaved, time, Timestamp(milliseconds: time.milliseconds &+ 1)
    )
    guard try await !page(query).isEmpty else { return [:] }
    (query.type, query.until) = (.userForgotten, nil)
    while case let more = try await page(query), let last = more.last {
      events += more
      query.after = last.id
    }
    return Departure.first(among: events)
  }

  private func query(_ call: ReadAudit, for caller: Caller) async throws -> AuditQuery {
    var query = AuditQuery()
    let readsAll = caller.isPrivileged && call.user == nil
    query.user = readsAll ? nil : try await owner(named: call.user, for: caller).name
    query.since = call.since.map(Timestamp.init)
    query.skipsForgottenPast = !caller.isPrivileged
    query.until = call.until.map(Timestamp.init)
    query.after = call.after
    query.type = try call.type.map(AuditType.init(typed:))
    return query
  }

  /// Searches a batch of the log at a time, and logins go on between them.
  private func page(_ query: AuditQuery) async throws -> [AuditEvent] {
    var query = query
    var events: [AuditEvent] = []
    while true {
      let batchEnd = try store.audit.batchEnd(of: query)
      var batch = query
      batch.until = batchEnd ?? query.until
      events += try store.audit.page(batch).prefix(AuditLog.pageSize - events.count)
      guard let end = batchEnd?.milliseconds, end < .max, events.count < AuditLog.pageSize else {
        return events
      }
      query.since = Timestamp(milliseconds: end + 1)
      try await giveWay()
    }
  }

  package func verifyAudit(_ call: VerifyAudit, for caller: Caller) async throws -> AuditCheck {
    try caller.requirePrivilege()
    // The gate keeps a restore from putting another log in this one's place.
    return try await keyFile.gate.pass { try await verifyChain(for: caller) }
  }

  private func verifyChain(for caller: Caller) async throws -> AuditCheck {
    let audit = store.audit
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
          caller.report(RequestProgress(.stage, "entries checked", done: Int(next.id), total: Int(total)))
        }
        link = next
        try await giveWay()  // Logins go on between pages.
      }
    }
  }
}
