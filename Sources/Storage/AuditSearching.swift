import BiodAuthCore
import BiodEventLoop
import BiodPosix

extension AuditLog {
  /// Searches a batch of the log at a time, and logins go on between them.
  @Loop package func search(_ query: AuditQuery) async throws -> [AuditEvent] {
    var query = query
    var events: [AuditEvent] = []
    while true {
      let batchEnd = try self.batchEnd(of: query)
      var batch = query
      batch.until = batchEnd ?? query.until
      events += try page(batch).prefix(AuditLog.pageSize - events.count)
      guard let end = batchEnd?.milliseconds, end < .max, events.count < AuditLog.pageSize else {
        return events
      }
      query.since = Timestamp(milliseconds: end + 1)
      try await giveWay()
    }
  }
}
