import BiodAuthCore
import BiodPosix
import BiodSQL

// The part of the step to format 3 that takes the master key. A new database takes it too, with nothing to change.
extension Records {
  /// Even if the record that says so was altered: the step must not be taken twice, nor keep the server down.
  func isUpgraded() throws -> Bool { try vault.has(.server, kind: "index", name: "upgraded") }

  /// When the step was taken. Older audit entries are kept as if they had been made then. Call this in a write.
  func upgradeTime() throws -> Timestamp? {
    try (loadOrReport("index", "upgraded") as Int64?).map(Timestamp.init(milliseconds:))
  }

  /// Call this in a write.
  func upgrade() throws {
    guard try !isUpgraded() else { return }
    var after = ""
    let sql = "SELECT id FROM account WHERE id > ? ORDER BY id LIMIT 500"
    while case let page = try database.query(sql, [.text(after)], { $0.text(0) }), let last = page.last {
      for id in page {
        if try auditKey(of: id) == nil { try createAuditKey(of: id) }
        do {
          if try user(id)?.guest == true, let guest = try account(id) { try markLastingSessions(of: guest) }
        } catch is Vault.Altered {}  // Its next use reports that.
      }
      after = last
    }
    try log.rewrite { event in
      guard isID(event.user), let content = event.content else { return event.content ?? [] }
      // An account that was deleted before gets a key too, so that the upgrade loses nothing.
      if try auditKey(of: event.user) == nil { try createAuditKey(of: event.user) }
      return try seal(content, for: event.user)
    }
    try save(now.milliseconds, "index", "upgraded", of: .server)
  }
}
