import BiodSodium

/// An earlier master key, sealed under the present one for as long as the log has entries of its time.
///
/// It opens only entries after `after` and up to `last`, and `digest` fixes those. So whoever has it can neither
/// add an entry nor change one.
final class RetiredKey {
  fileprivate static let prefix = "audit key "

  let after: Int64
  let last: Int64
  let digest: [UInt8]
  /// Of its anchor.
  let name: String
  fileprivate let box: [UInt8]
  private let master: MasterKey

  /// Guarded memory is slow to get, and most reads need few of the keys.
  private(set) lazy var key: MasterKey? = {
    guard var plain = master.open(box, .anchor(name)) else { return nil }
    defer { wipe(&plain) }
    var bytes = Array(plain[..<MasterKey.size])
    return MasterKey(taking: &bytes)
  }()

  fileprivate init?(name: String, box: [UInt8], after: Int64, under master: MasterKey) {
    guard let last = Int64(name.dropFirst(Self.prefix.count)), var plain = master.open(box, .anchor(name))
    else { return nil }
    defer { wipe(&plain) }
    guard plain.count >= MasterKey.size else { return nil }
    (self.after, self.last, self.name, self.box, self.master) = (after, last, name, box, master)
    digest = Array(plain.dropFirst(MasterKey.size))
  }
}

extension [RetiredKey] {
  /// Nil for an entry under the present key.
  func sealer(of id: Int64) -> RetiredKey? { first { id <= $0.last } }
}

extension AuditLog {
  /// Oldest first. One that was altered is left out, and so its entries do not open.
  func retiredKeys() throws -> [RetiredKey] {
    let sql = "SELECT name, box FROM anchor WHERE name > ? AND name < ? ORDER BY name"
    let rows = try database.query(sql, [.text(RetiredKey.prefix), .text(RetiredKey.prefix + ":")]) {
      ($0.text(0), $0.blob(1))
    }
    return rows.reduce(into: []) { keys, row in
      if let next = RetiredKey(name: row.0, box: row.1, after: keys.last?.last ?? 0, under: key) {
        keys.append(next)
      }
    }
  }

  /// Has the log go on under `new`. Where it was broken, it stays broken. Call this within a rotation.
  func retireKey(for new: MasterKey) throws {
    while try digestPage() {}
    let (earlier, end, head) = try (retiredKeys(), digestedLink(), link(Self.head))
    for old in earlier {
      try key.reseal(old.box, .anchor(old.name), under: new).map { try database.setAnchor(old.name, to: $0) }
    }
    // The head is the later if the log's end was cut off.
    let last = max(end.id, head?.id ?? 0)
    var start = try link(Self.start)
    if last <= start?.id ?? 0 {
      start?.digest = []
    } else if last > earlier.last?.last ?? 0 {
      let digits = String(last)
      let name = RetiredKey.prefix + String(repeating: "0", count: 19 - digits.count) + digits
      var plain: [UInt8] = []
      defer { wipe(&plain) }
      plain.reserveCapacity(MasterKey.size + end.digest.count)  // So that it leaves no copy behind.
      key.withBytes { plain += $0 }
      plain += end.digest
      try database.setAnchor(name, to: new.seal(plain, .anchor(name)))
    }
    try database.removeAnchor(Self.digested)
    if let start { try set(Self.start, to: start, under: new) }
    if let head { try set(Self.head, to: head, under: new) }
  }
}
