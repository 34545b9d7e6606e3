import BiodPosix
import BiodSQL
import BiodSodium

// The only changes that are ever made to entries. Call each in a transaction.
extension AuditLog {
  /// Gives each entry the content that `change` returns.
  package func rewrite(_ change: (AuditEvent) throws -> [UInt8]) throws {
    try reseal(under: key, working: {}, changing: change)
  }

  /// Removes up to a page of the oldest entries that are from before `cutoff`, and returns how many. An entry's
  /// time is believed only if it opens. If the chain was broken among them, that is recorded.
  package func prune(before cutoff: Timestamp, now: Timestamp) throws -> Int {
    let start = try link(Self.start) ?? .start
    // An entry from the future was made under a wrong clock, and must not keep the later ones for years.
    let due = try entries(where: "id > ? ORDER BY id", [.integer(start.id)]).prefix {
      $0.event.content == nil || !(cutoff...now.adding(seconds: 86400)).contains($0.event.time)
    }
    guard let end = due.lastIndex(where: { $0.event.content != nil && $0.event.time < cutoff }) else {
      return 0
    }
    let last = due[end].link
    try database.run("DELETE FROM audit WHERE id > ? AND id <= ?", [.integer(start.id), .integer(last.id)])
    try set(Self.start, to: last, under: key)
    if due[...end].count(where: { $0.event.content != nil }) != last.id - start.id {
      try record(.tampering, user: "", detail: "pruned audit entries \(start.id + 1) to \(last.id)")
    }
    return end + 1
  }

  /// Makes the chain again under a key. Where it was broken, it stays broken.
  func reseal(
    under new: MasterKey, working: () -> Void,
    changing change: (AuditEvent) throws -> [UInt8] = { $0.content ?? [] }
  ) throws {
    let (start, head) = try (link(Self.start), link(Self.head))
    var (old, fresh) = (start ?? .start, start ?? .start)
    let sql = "SELECT \(Self.columns) FROM audit WHERE id > ? ORDER BY id LIMIT \(Self.pageSize)"
    while case let page = try database.query(sql, [.integer(old.id)], { (event(in: $0), $0.blob(5)) }),
      !page.isEmpty
    {
      for (var event, box) in page {
        event.content = key.open(box, binding(event, after: old))
        let resealed = try event.content == nil ? box : new.seal(change(event), binding(event, after: fresh))
        try database.run("UPDATE audit SET box = ? WHERE id = ?", [.blob(resealed), .integer(event.id)])
        (old, fresh) = (Link(id: event.id, box: box), Link(id: event.id, box: resealed))
      }
      working()
    }
    if let start { try set(Self.start, to: start, under: new) }
    if let head { try set(Self.head, to: head == old ? fresh : head, under: new) }
  }
}
