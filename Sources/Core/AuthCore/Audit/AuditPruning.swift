import BiodPosix

// Removing the oldest entries.
extension AuditLog {
  /// For how many days entries are kept, unless `audit-days` says otherwise; and what that may say.
  package static let usualDays: Int = 365
  package static let possibleDays: ClosedRange<Int> = 1...36500
  /// Set by the daemon's second migration, and by a restore.
  private static let hold = "audit held"
  private static let day: Int64 = 86_400_000

  /// Removes up to a page of the oldest entries that are from before `cutoff`, and returns how many. An entry's
  /// time is believed only if it opens. If the chain was broken among them, that is recorded. Call this in a
  /// transaction.
  package func prune(before cutoff: Timestamp, now: Timestamp) throws -> Int {
    let start = try link(Self.start) ?? .start
    // An entry from the future was made under a wrong clock, and must not keep the later ones for years.
    let due = try entries(where: "id > ? ORDER BY id", [.integer(start.id)]).prefix {
      $0.event.content == nil || $0.event.time < cutoff || $0.event.time > now.adding(seconds: 86400)
    }
    func isOld(_ event: AuditEvent) -> Bool { event.content != nil && event.time < cutoff }
    var lastOld = due.lastIndex { isOld($0.event) }
    // A whole page of those goes if an old entry comes after it.
    if lastOld == nil, due.count == Self.pageSize, let id = due.last?.event.id {
      let later = try entries(
        where: "id > ? AND time < ? ORDER BY time DESC", [.integer(id), .integer(cutoff.milliseconds)])
      if later.contains(where: { isOld($0.event) }) { lastOld = due.count - 1 }
    }
    guard let end = lastOld else { return 0 }
    var (last, retired, isSound) = (start, try retiredKeys()[...], true)
    func dropKeys(upTo id: Int64) throws {
      while let ending = retired.first, ending.last <= id {
        isSound = isSound && ending.digest == last.digest
        last.digest = []
        try database.removeAnchor(retired.removeFirst().name)
      }
    }
    for entry in due[...end] {
      try dropKeys(upTo: entry.event.id - 1)
      isSound = isSound && entry.event.content != nil && entry.event.id == last.id + 1
      last = last.followed(by: entry)
    }
    try dropKeys(upTo: last.id)
    try database.run("DELETE FROM audit WHERE id > ? AND id <= ?", [.integer(start.id), .integer(last.id)])
    try set(Self.start, to: last, under: key)
    if !isSound {
      try database.removeAnchor(Self.digested)  // It may be of the entries as they were before.
      try record(.tampering, user: "", detail: "pruned audit entries \(start.id + 1) to \(last.id)")
    }
    return end + 1
  }

  /// The start of the earliest of the last `count` days before today that have entries, or nil if there are fewer.
  /// So a jump of the clock, however far, counts as one day. Days are UTC's.
  package func start(ofLastDaysInUse count: Int, at now: Timestamp) throws -> Timestamp? {
    var start = now.milliseconds / Self.day * Self.day
    let sql = "SELECT time FROM audit WHERE time >= 0 AND time < ? ORDER BY time DESC LIMIT 1"
    for _ in 0..<count {
      guard let time = try database.query(sql, [.integer(start)], { $0.integer(0) }).first else { return nil }
      start = time / Self.day * Self.day
    }
    return Timestamp(milliseconds: start)
  }

  /// Whether the log comes from where entries may have been kept for longer, and nobody has asked to prune it yet.
  package func isHeld() throws -> Bool { try database.anchor(Self.hold) != nil }

  package func beginHold() throws { try database.setAnchor(Self.hold, to: [0]) }

  package func endHold() throws { try database.removeAnchor(Self.hold) }
}
