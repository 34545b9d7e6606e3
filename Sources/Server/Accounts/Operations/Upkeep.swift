import BiodAuthCore
import BiodPosix
import BiodSQL

/// What the server does by itself.
package struct Upkeep: Sendable {
  /// How many rows one transaction deals with, so that requests get their turns between.
  private static let batch = 200
  private static let endedSessionSeconds: Int64 = 7 * 86400

  let store: AccountStore
  let lifetimes: SessionLifetimes
  let audit: AuditManagement
  let rotation: KeyRotation

  /// Call this every second. It writes only if there is something to do, and throws if the database is away.
  package func keepUp() throws {
    let now = store.clock()
    // Well within the part of the idle limit in which `SessionAccess` leaves the writing to this.
    let interval = min(10, Int64(lifetimes.idleSeconds) / 4)
    let isDue = lifetimes.recentUse.withLock { use in
      use.times.count > 10 * Self.batch
        || use.written.map { !($0..<$0.adding(seconds: interval)).contains(now) } ?? true
    }
    if isDue { try writeRecentUse() }
    let cutoff = now.adding(seconds: -Int64(lifetimes.idleSeconds))
    try drain {
      try $0.openSessions(unusedSince: cutoff, limit: Self.batch).filter { lifetimes.hasRunOut($0, at: now) }
    } each: {
      try $0.end($1, as: $1.family.isEmpty ? .expired : .unheard)
    }
    let tables = [
      ("ticket", "name", "expires < ?", 0, Value.rawText),
      ("challenge", "nonce", "expires < ?", 0, Value.blob),
      ("attempt", "digest", "last < ?", Tally.window, Value.blob),
      ("session", "id", "ended > 0 AND ended < ?", Self.endedSessionSeconds, Value.rawText),
    ]
    for (table, key, condition, age, value) in tables {
      let sql = "SELECT \(key) FROM \(table) WHERE \(condition) LIMIT \(Self.batch)"
      try drain {
        try $0.database.query(sql, [.time(now.adding(seconds: -age))]) { $0.blob(0) }
      } each: {
        // A ticket has a sealed record too.
        guard table != "ticket" else {
          return try $0.removeTicket(named: String(decoding: $1, as: UTF8.self))
        }
        try $0.database.run("DELETE FROM \(table) WHERE \(key) = ?", [value($1)])
      }
    }
    try audit.pruneLogIfDue(at: now)
    try rotation.continueRotationIfDue()
  }

  /// Also call this before the process ends.
  package func writeRecentUse() throws {
    let uses = lifetimes.recentUse.withLock { Array($0.times) }
    for start in stride(from: 0, to: uses.count, by: Self.batch) {
      let part = uses.dropFirst(start).prefix(Self.batch)
      try store.write(for: .server, durable: false) {
        for (id, time) in part { try $0.noteUse(of: id, at: time) }
      }
      lifetimes.recentUse.withLock {
        for (id, time) in part where $0.times[id] == time { $0.times[id] = nil }
      }
    }
    lifetimes.recentUse.withLock { $0.written = store.clock() }
  }

  /// A great backlog takes several calls, so that it holds up neither the other upkeep nor a shutdown.
  private func drain<Item>(_ find: (Records) throws -> [Item], each remove: (Records, Item) throws -> Void)
    throws
  {
    for _ in 0..<25 {
      guard try !store.read(for: .server, find).isEmpty else { return }
      try store.write(for: .server, durable: false) { for item in try find($0) { try remove($0, item) } }
    }
  }
}
