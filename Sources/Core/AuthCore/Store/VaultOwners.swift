import BiodSQL

// All of an owner's records together.
extension Vault {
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
      SELECT name, uid FROM found WHERE uid IS NOT NULL AND name <> '' ORDER BY name, uid
      """
    return try database.query(sql) { Owner(name: $0.text(0), uidText: $0.text(1)) }
  }

  /// Those with this name and another uid. If the name has no records at all, those with this uid.
  package func owners(resembling owner: Owner) throws -> [Owner] {
    guard try knows(user: owner.name) else {
      return try owner.uid == nil ? [] : owners().filter { $0.uid == owner.uid }
    }
    // Two ranges of the index, so that the owner's own records are not read.
    return try ["<", ">"].flatMap { try owners(where: #""user" = ? AND uid \#($0) ?"#, owner.columns) }
  }

  /// Removes the records of every owner by this name.
  package func forget(user: String) throws {
    try database.run(#"DELETE FROM sealed WHERE "user" = ?"#, [.text(user)])
  }

  /// Every owner by this name that has a record.
  package func owners(named name: String) throws -> [Owner] {
    try owners(where: #""user" = ?"#, [.text(name)])
  }

  package func kinds(of owner: Owner) throws -> [String] {
    try database.query(#"SELECT DISTINCT kind FROM sealed WHERE "user" = ? AND uid = ?"#, owner.columns) {
      $0.text(0)
    }
  }

  /// The kind and name of a record that both have, if there is one.
  package func record(sharedBy one: Owner, and other: Owner) throws -> (kind: String, name: String)? {
    let sql = """
      SELECT kind, name FROM sealed AS one WHERE "user" = ? AND uid = ? AND EXISTS (
        SELECT 1 FROM sealed WHERE "user" = ? AND uid = ? AND kind = one.kind AND name = one.name) LIMIT 1
      """
    return try database.query(sql, one.columns + other.columns) { ($0.text(0), $0.text(1)) }.first
  }

  private func owners(where condition: String, _ values: [Value]) throws -> [Owner] {
    try database.query(#"SELECT DISTINCT "user", uid FROM sealed WHERE \#(condition)"#, values) {
      Owner(name: $0.text(0), uidText: $0.text(1))
    }
  }
}
