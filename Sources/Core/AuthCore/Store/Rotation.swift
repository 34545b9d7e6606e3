import BiodSQL
import BiodSodium

// A rotation changes the key in one short transaction, and then seals the records afresh, a few in each further
// one. Until the last, the previous key is kept under the new one, and a record opens under either. So the store
// can be used throughout, and needs only the new key wherever the rotation stops. What did not open before does
// not open after.

private let previous = "previous key"

extension SealedStore {
  /// Nil unless a rotation to `key` is under way.
  package func previousKey(before key: MasterKey) throws -> MasterKey? {
    guard var bytes = try database.anchor(previous).flatMap({ key.open($0, .anchor(previous)) }) else {
      return nil
    }
    return MasterKey(taking: &bytes)
  }

  package func isRotating() throws -> Bool { try database.anchor(previous) != nil }
}

extension Store {
  /// Not nil while `continueRotation` has work left.
  package var previousKey: MasterKey? { vault.previousKey }

  /// `recording` commits with the change of key. A small store is done with that, unless `recording` returns
  /// true to say that it has further steps of its own.
  package func beginRotation(to new: MasterKey, recording: () throws -> Bool = { false }) throws {
    guard previousKey == nil else { throw DatabaseError("\(sealed.database.name): a rotation is under way") }
    let old = key
    var isDone = false
    try durably {
      let hasSteps = try recording()
      try audit.retireKey(for: new)
      try sealed.setCheck(for: new)
      isDone = try vault.reseal(after: nil, from: old, under: new) == nil && !hasSteps
      if !isDone {
        try sealed.database.setAnchor(previous, to: old.withBytes { new.seal($0, .anchor(previous)) })
      }
    }
    adopt(new, previous: isDone ? nil : old)
  }

  /// A step of a few milliseconds, in a transaction of its own, in which `checking` runs first.
  package func continueRotation(checking: () throws -> Void = {}) throws {
    let last: Vault.Address? = try sealed.database.transaction(durable: false) {
      try checking()
      guard let old = previousKey else { return nil }
      if let last = try vault.reseal(after: resealed, from: old, under: key) { return last }
      try sealed.database.removeAnchor(previous)
      return nil
    }
    resealed = last
    if last == nil { vault.previousKey = nil }
  }

  /// Call this after the last step, so that no power cut brings the previous key back.
  package func endRotation(checking: () throws -> Void = {}) throws {
    try durably {
      try checking()
      try sealed.setCheck(for: key)
    }
    try? flushToMainFile()  // SQLite's log still holds boxes under the old key.
  }
}

extension Vault {
  /// A record's user, uid, kind and name, exactly as its row has them.
  typealias Address = [[UInt8]]

  /// The most that one step takes, though it always takes one record.
  private static let step = (records: 64, bytes: 256 << 10)

  /// Returns the last record that it has dealt with, or nil if there are no more.
  fileprivate func reseal(after last: Address?, from old: MasterKey, under new: MasterKey) throws -> Address?
  {
    let columns = #""user", uid, kind, name"#
    let sql = """
      SELECT \(columns), length(box) FROM sealed WHERE (\(columns)) \(last == nil ? ">=" : ">") (?, ?, ?, ?)
      ORDER BY \(columns) LIMIT \(Self.step.records)
      """
    let page = try database.query(sql, (last ?? [[], [], [], []]).map(Value.rawText)) { row in
      (
        address: (0..<4).map { row.blob($0) }, size: row.integer(4),
        binding: binding(Owner(name: row.text(0), uidText: row.text(1)), row.text(2), row.text(3))
      )
    }
    var (bytes, done) = (Int64(0), last)
    for record in page {
      // A damaged row may be listed again and again.
      guard bytes < Self.step.bytes || done == last else { return done }
      let address = record.address.map(Value.rawText)
      if let box = try box(at: address).flatMap({ old.reseal($0, record.binding, under: new) }) {
        try put(box: box, at: address)
      }
      (bytes, done) = (bytes + record.size, record.address)
    }
    return page.count == Self.step.records && done != last ? done : nil
  }
}
