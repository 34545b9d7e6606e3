import BiodAuthCore
import BiodSQL

/// A line of the history that an account's owner sees.
package struct HistoryEntry {
  package let event: AuditEvent
  /// How many events it stands for, of which it is the last.
  package let count: Int64
}

extension Records {
  private static let historyLength = 50
  private static let routine: [AuditType] = [.tokenRefreshed, .sessionResumed]
  /// What a stranger can cause. Each type gets one line, so that no flood of them hides anything else.
  private static let collapsed: [AuditType] = [
    .wrongPassword, .lockedOut, .refused, .accountNotFound, .registrationFailed, .linkRequested, .wrongLink,
    .wrongStatement, .wrongPasskey, .providerRejected, .mailAbandoned,
  ]

  /// Newest first.
  func history(of account: Account) throws -> [HistoryEntry] {
    let start = account.credentials.historyStart ?? 0
    let own = try log.latest(Self.historyLength, of: account.id, without: Self.routine + Self.collapsed)
      .filter { $0.id > start }
    let since = own.count == Self.historyLength ? own.last?.time.milliseconds ?? 0 : 0
    let sql = """
      SELECT type, max(time), count(*) FROM audit WHERE "user" = ? AND time >= ? AND +id > ?
      AND type IN (\(Self.collapsed.map { "'\($0.rawValue)'" }.joined(separator: ", "))) GROUP BY type
      """
    let groups = try database.query(sql, [.text(account.id), .integer(since), .integer(start)]) {
      (type: $0.text(0), last: $0.time(1), count: $0.integer(2))
    }
    var (events, counts) = (own, [Int64](repeating: 1, count: own.count))
    for group in groups {
      var query = AuditQuery()
      (query.user, query.type) = (account.id, AuditType(rawValue: group.type))
      (query.since, query.until) = (group.last, group.last)
      guard let last = try log.page(query).last else { continue }
      events.append(last)
      counts.append(group.count)
    }
    return try zip(unsealed(events), counts).map(HistoryEntry.init).sorted {
      ($0.event.time, $0.event.id) > ($1.event.time, $1.event.id)
    }
  }
}
