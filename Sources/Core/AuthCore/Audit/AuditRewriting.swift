extension AuditLog {
  /// Gives each entry the content that `change` returns, and makes the chain again. Where it was broken, it stays
  /// broken. This is for a migration of a log that is under one key. Call it in a transaction.
  package func rewrite(_ change: (AuditEvent) throws -> [UInt8]) throws {
    let (start, head) = try (link(Self.start) ?? .start, link(Self.head))
    var (old, fresh) = (start, start)
    while case let page = try storedEntries(after: old.id), !page.isEmpty {
      for entry in page {
        var (event, box) = (entry.event, entry.box)
        event.content = key.open(box, binding(event, after: old))
        if event.content != nil { box = try key.seal(change(event), binding(event, after: fresh)) }
        try database.run("UPDATE audit SET box = ? WHERE id = ?", [.blob(box), .integer(event.id)])
        (old, fresh) = (Link(id: event.id, box: entry.box), Link(id: event.id, box: box))
      }
    }
    if head == old { try set(Self.head, to: fresh, under: key) }
    try database.removeAnchor(Self.digested)
  }
}
