// The audit log as it is shown, by the daemon and by the server.

package struct AuditPage: Codable, Sendable {
  package let events: [AuditEntry]
  package let next: Int64?

  package init(events: [AuditEntry], next: Int64?) {
    self.events = events
    self.next = next
  }
}

/// A page as text, which is several times quicker to send than its fields are. Each line starts with its time in
/// milliseconds since 1970, since only the reader knows their own zone.
package struct AuditLines: Codable, Sendable {
  package let lines: String
  package let next: Int64?

  package init(lines: String, next: Int64?) {
    self.lines = lines
    self.next = next
  }
}

package struct AuditEntry: Codable, Sendable {
  package let id: Int64
  package let time: String
  package let type: String
  package let user: String
  package let device: String
  package let detail: String?

  package init(id: Int64, time: String, type: String, user: String, device: String, detail: String?) {
    self.id = id
    self.time = time
    self.type = type
    self.user = user
    self.device = device
    self.detail = detail
  }
}

package struct AuditCut: Codable, Sendable {
  package let pruned: Int

  package init(pruned: Int) { self.pruned = pruned }
}

package struct AuditCheck: Codable, Sendable {
  package let entries: Int64

  package init(entries: Int64) {
    self.entries = entries
  }
}
