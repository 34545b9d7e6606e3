/// A value for a `?` in a statement.
package enum Value {
  case integer(Int64)
  case text(String)
  /// Text exactly as a row had it, which after damage may not be UTF-8.
  case rawText([UInt8])
  case blob([UInt8])
}

/// The row that a query stands on. A column of the wrong type is converted, never trusted, and NULL is zero
/// or empty.
package protocol Row {
  func integer(_ column: Int32) -> Int64
  func blob(_ column: Int32) -> [UInt8]
  func text(_ column: Int32) -> String
}

/// A database's failure. It never holds a bound value.
package struct DatabaseError: Error, CustomStringConvertible {
  package let description: String
  package let isFromLaterVersion: Bool
  /// Whether it only waited too long for another transaction.
  package let isBusy: Bool

  package init(_ description: String, isFromLaterVersion: Bool = false, isBusy: Bool = false) {
    self.description = description
    self.isBusy = isBusy
    self.isFromLaterVersion = isFromLaterVersion
  }
}

/// One connection, for one thread at a time. Statements are written in what SQLite and PostgreSQL have in
/// common, and tables in SQLite's types.
package protocol Database: AnyObject {
  /// For messages: it holds no password.
  var name: String { get }

  func query<Item>(_ sql: String, _ values: [Value], _ decode: (any Row) -> Item) throws -> [Item]

  /// Commits all of `body` or none, while no other transaction runs, in this process or any other. Every
  /// commit survives the death of the process, and a durable one a power cut too. Inside another
  /// transaction, `body` becomes part of that one.
  func transaction<Result>(durable: Bool, _ body: () throws -> Result) throws -> Result

  /// How many migrations the database has had.
  func version() throws -> Int64

  /// Runs a migration's statements and records its number.
  func apply(migration: String, as version: Int) throws

  /// Drops every earlier version of a row, where the engine keeps them in a file of ours.
  func dropHistory() throws

  /// Copies what it can of the log into the main file, while other connections go on writing.
  func copyLog() throws
}

extension Database {
  package func query<Item>(_ sql: String, _ decode: (any Row) -> Item) throws -> [Item] {
    try query(sql, [], decode)
  }

  package func run(_ sql: String, _ values: [Value] = []) throws { _ = try query(sql, values) { _ in } }

  /// Applies those of `migrations` that the database has not had. One that has had more than are given is
  /// from a later version, and is refused untouched. Without `upgrades`, that is all that is done.
  package func migrate(_ migrations: [String], upgrades: Bool) throws {
    while case let had = try version(), had != migrations.count {
      guard migrations.indices.contains(Int(had)) else {
        throw DatabaseError(
          "\(name) is from a later version of biod; install that version", isFromLaterVersion: had > 0)
      }
      guard upgrades else { return }
      try transaction(durable: true) {
        // Another process may have been first.
        if try version() == had { try apply(migration: migrations[Int(had)], as: Int(had) + 1) }
      }
    }
  }
}
