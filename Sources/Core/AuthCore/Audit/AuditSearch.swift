import BiodPosix
import BiodReports
import BiodSQL

/// Which events to read. They come in time order, a page at a time.
package struct AuditQuery: Sendable {
  package var user: String?
  package var type: AuditType?
  package var since: Timestamp?
  package var until: Timestamp?
  /// Leaves out what came before `user` was last forgotten, which may be another person's.
  package var skipsForgottenPast: Bool = false
  /// The id of the last event of the page before.
  package var after: Int64?

  package init() {}
}

// Finding events.
extension AuditLog {
  package func page(_ query: AuditQuery) throws -> [AuditEvent] {
    guard let (clause, values) = try selection(query) else { return [] }
    return try entries(where: clause, values).map(\.event)
  }

  /// Neither types nor a forgotten past have an index, so a page may take the whole log to fill. This is the time
  /// up to which `query` has only a few milliseconds of searching to do, or nil if it has no more than that in all.
  package func batchEnd(of query: AuditQuery) throws -> Timestamp? {
    var indexed = query
    (indexed.type, indexed.skipsForgottenPast) = (nil, false)
    // After its first page, a query is past what was forgotten.
    guard query.type != nil || query.skipsForgottenPast && query.after == nil,
      let (clause, values) = try selection(indexed)
    else { return nil }
    return try database.query("SELECT time FROM audit WHERE \(clause) LIMIT 1 OFFSET 10000", values) {
      Timestamp(milliseconds: $0.integer(0))
    }.first
  }

  /// What follows WHERE. Nil if the entry that the query would go on from is not there.
  private func selection(_ query: AuditQuery) throws -> (clause: String, values: [Value])? {
    var conditions = ["time BETWEEN ? AND ?"]
    var values: [Value] = [
      .integer(query.since?.milliseconds ?? .min), .integer(query.until?.milliseconds ?? .max),
    ]
    if let after = query.after {
      let times = try database.query("SELECT time FROM audit WHERE id = ?", [.integer(after)]) {
        $0.integer(0)
      }
      guard let time = times.first else { return nil }
      conditions.append("(time > ? OR id > ?)")
      values[0] = .integer(max(time, query.since?.milliseconds ?? .min))
      values += [.integer(time), .integer(after)]
    }
    if query.skipsForgottenPast, let user = query.user {
      // By id, since the clock may have been set back. The plus keeps the planner on the user's index.
      conditions.append(
        #"+id >= (SELECT coalesce(max(id), 0) FROM audit WHERE type = 'user_forgotten' AND "user" = ?)"#)
      values.append(.text(user))
    }
    for case (let column, let value?) in [("user", query.user), ("type", query.type?.rawValue)] {
      conditions.append(#""\#(column)" = ?"#)
      values.append(.text(value))
    }
    return (conditions.joined(separator: " AND ") + " ORDER BY time, id", values)
  }

  /// A user's last events, newest first, but for those of some types.
  package func latest(_ count: Int, of user: String, without types: [AuditType]) throws -> [AuditEvent] {
    let clause = #""user" = ? \#(types.map { _ in "AND type <> ? " }.joined())ORDER BY time DESC, id DESC"#
    return try entries(where: clause, [.text(user)] + types.map { .text($0.rawValue) }, limit: count).map(
      \.event)
  }
}

extension AuditLines {
  /// After a full page there may be more.
  package init(_ events: [AuditEvent]) {
    var text: [UInt8] = []
    text.reserveCapacity(160 * events.count)
    for event in events {
      text += String(event.time.milliseconds).utf8
      text.append("  ")
      for (column, width) in [(event.user.printable, 10), (event.type.printable, 19)] {
        text += column.utf8
        text += repeatElement(UInt8(ascii: " "), count: max(1, width - column.count))
      }
      if !event.device.isEmpty {
        text += event.device.printable.utf8
        text.append(": ")
      }
      text += (event.detail?.printable ?? "ALTERED: run audit verify").utf8
      text.append("\n")
    }
    self.init(
      lines: String(decoding: text, as: UTF8.self),
      next: events.count == AuditLog.pageSize ? events.last?.id : nil)
  }
}

extension AuditPage {
  /// Events as they are shown. After a full page there may be more.
  package init(_ events: [AuditEvent]) {
    let entries = events.map {
      AuditEntry(
        id: $0.id, time: $0.time.universal, type: $0.type, user: $0.user, device: $0.device, detail: $0.detail
      )
    }
    self.init(events: entries, next: events.count == AuditLog.pageSize ? events.last?.id : nil)
  }
}
