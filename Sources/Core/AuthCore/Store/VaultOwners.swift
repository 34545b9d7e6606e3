import BiodReports
import BiodSQL

// All of an owner's records together.
extension Vault {
  /// What is known of a record without the key.
  package struct Entry: Sendable {
    package let owner: Owner
    package let kind: String
    package let name: String
    /// In bytes, sealed.
    package let size: Int

    package func refusal(ofMoveTo new: Owner) -> Refusal {
      Refusal(
        .alreadyExists,
        "\(new.name) has a \(kind) called \(name) already. Delete that first, and try again.")
    }
  }

  /// Whether any owner by this name has a record.
  package func knows(user: String) throws -> Bool {
    try !database.query(#"SELECT 1 FROM sealed WHERE "user" = ? LIMIT 1"#, [.text(user)]) { _ in }.isEmpty
  }

  /// Every owner that has a record, past accounts included.
  package func owners() throws -> [Owner] {
    // A step through the index for each name, however many records it has. In a damaged file a step may lead back,
    // and UNION ALL would go round for ever.
    let sql = """
      WITH RECURSIVE names (name) AS (
        SELECT min("user") FROM sealed
        UNION SELECT (SELECT min("user") FROM sealed WHERE "user" > names.name) FROM names WHERE name IS NOT NULL
      ), found (name, uid) AS (
        SELECT name, (SELECT min(uid) FROM sealed WHERE "user" = names.name) FROM names
        UNION SELECT name, (SELECT min(uid) FROM sealed WHERE "user" = found.name AND uid > found.uid)
        FROM found WHERE uid IS NOT NULL
      )
      SELECT name, uid FROM found WHERE uid IS NOT NULL ORDER BY name, uid
      """
    return try database.query(sql) { Owner(name: $0.text(0), uid: UInt32($0.text(1))) }
  }

  /// Those with this name and another uid. If the name has no records at all, those with this uid.
  package func owners(resembling owner: Owner) throws -> [Owner] {
    guard try knows(user: owner.name) else {
      return try owner.uid == nil ? [] : owners().filter { $0.uid == owner.uid }
    }
    // Two ranges of the index, so that the owner's own records are not read.
    return try ["<", ">"].flatMap { try owners(where: #""user" = ? AND uid \#($0) ?"#, address(owner)) }
  }

  /// Removes the records of every owner by this name.
  package func forget(user: String) throws {
    try database.run(#"DELETE FROM sealed WHERE "user" = ?"#, [.text(user)])
  }

  /// Seals all of `old`'s records to `new`. One that did not open before does not open after. Call this in a
  /// transaction, since it fails if `new` has a record of the same kind and name.
  package func move(from old: Owner, to new: Owner) throws {
    for record in try SealedStore(database).entries(of: old) { try move(record, to: new) }
  }

  /// The same for one record.
  package func move(_ record: Entry, to new: Owner) throws {
    let (old, kind, name) = (record.owner, record.kind, record.name)
    guard let box = try box(old, kind, name) else { return }
    guard try !has(new, kind: kind, name: name) else { throw record.refusal(ofMoveTo: new) }
    let moved = withEitherKey {
      $0.reseal(box, binding(old, kind, name), under: key, as: binding(new, kind, name))
    }
    try put(box: moved ?? box, at: address(new, kind, name))
    try remove(record)
  }

  package func remove(_ record: Entry) throws {
    try remove(for: record.owner, kind: record.kind, name: record.name)
  }

  private func owners(where condition: String, _ values: [Value]) throws -> [Owner] {
    try database.query(#"SELECT DISTINCT "user", uid FROM sealed WHERE \#(condition)"#, values) {
      Owner(name: $0.text(0), uid: UInt32($0.text(1)))
    }
  }
}

extension SealedStore {
  /// In order of name.
  package func entries(of owner: Owner) throws -> [Vault.Entry] {
    let sql = #"SELECT kind, name, length(box) FROM sealed WHERE "user" = ? AND uid = ? ORDER BY name, kind"#
    return try database.query(sql, [.text(owner.name), .text(owner.uidText)]) {
      Vault.Entry(owner: owner, kind: $0.text(0), name: $0.text(1), size: Int($0.integer(2)))
    }
  }
}
