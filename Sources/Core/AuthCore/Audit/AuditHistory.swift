import BiodReports
import BiodSQL

// One user's entries, newest first.
extension AuditLog {
  private static let historyPageSize = 200

  /// `before` is the id of the last entry of the page before. What came before the user was last forgotten is left
  /// out, since it may be another person's.
  package func history(of user: String, before: Int64?) throws -> History {
    let forgotten = #"SELECT coalesce(max(id), 0) FROM audit WHERE type = 'user_forgotten' AND "user" = ?"#
    let first = try database.query(forgotten, [.text(user)]) { $0.integer(0) }.first ?? 0
    let earlier = before == nil ? "" : "AND (time, id) < (SELECT time, id FROM audit WHERE id = ?)"
    let events = try entries(
      where: #""user" = ? \#(earlier) ORDER BY time DESC, id DESC"#,
      [.text(user)] + (before.map { [.integer($0)] } ?? []), limit: Self.historyPageSize
    ).map(\.event)
    let own = events.filter { $0.id >= first }
    return History(
      entries: own.map {
        History.Entry(
          time: $0.time.milliseconds, type: $0.type, device: $0.device, detail: $0.detail, fields: $0.fields)
      }, next: events.count == Self.historyPageSize && !own.isEmpty ? events.last?.id : nil)
  }

  package func lastID(of user: String) throws -> Int64 {
    let sql = #"SELECT id FROM audit WHERE "user" = ? ORDER BY time DESC, id DESC LIMIT 1"#
    return try database.query(sql, [.text(user)]) { $0.integer(0) }.first ?? 0
  }
}
