import CSQLite

/// An SQLite failure. It never holds a bound value.
package struct DatabaseError: Error, CustomStringConvertible {
  package let description: String
}

/// One connection to an SQLite database in WAL mode. Not for more than one thread.
package final class Database {
  private var handle: OpaquePointer?
  private var prepared: [String: OpaquePointer] = [:]
  private let path: String

  /// Opens or creates the database, and applies those of `migrations` that it has not had. A database
  /// that has had more than are given is from a later version, and is refused untouched.
  package init(path: String, migrations: [String]) throws {
    self.path = path
    let flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX
    try check(sqlite3_open_v2(path, &handle, flags, nil))
    // Long enough for a backup's brief lock; short enough that a login steps aside in time.
    sqlite3_busy_timeout(handle, 250)
    let version = try query("PRAGMA user_version") { $0.integer(0) }.first ?? 0
    guard (0...Int64(migrations.count)).contains(version) else {
      throw DatabaseError(description: "\(path) is from a later version of biod; install that version")
    }
    try execute("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA secure_delete = ON")
    for (index, migration) in migrations.enumerated().dropFirst(Int(version)) {
      try transaction(durable: true) { try execute("\(migration); PRAGMA user_version = \(index + 1)") }
    }
  }

  deinit {
    for statement in prepared.values { sqlite3_finalize(statement) }
    sqlite3_close(handle)
  }

  /// Commits all of `body` or none. Every commit survives the death of the process, and a durable one
  /// a power cut too. Inside another transaction, `body` becomes part of that one.
  package func transaction<Value>(durable: Bool, _ body: () throws -> Value) throws -> Value {
    guard sqlite3_get_autocommit(handle) != 0 else { return try body() }
    if durable { try execute("PRAGMA synchronous = FULL") }
    defer { if durable { try? execute("PRAGMA synchronous = NORMAL") } }
    try run("BEGIN IMMEDIATE")
    do {
      let value = try body()
      try run("COMMIT")
      return value
    } catch {
      try? run("ROLLBACK")  // SQLite may have rolled back already.
      throw error
    }
  }

  /// Empties the write-ahead log, and with it every earlier version of a row.
  package func dropHistory() throws { try execute("PRAGMA wal_checkpoint(TRUNCATE)") }

  package func run(_ sql: String, _ values: [Value] = []) throws { _ = try query(sql, values) { _ in } }

  package func query<Item>(_ sql: String, _ values: [Value] = [], _ decode: (Row) -> Item) throws -> [Item] {
    let statement = try prepare(sql)
    defer { sqlite3_reset(statement) }
    for (index, value) in values.enumerated() { try check(value.bind(to: statement, at: Int32(index + 1))) }
    var items: [Item] = []
    while case let result = sqlite3_step(statement), result != SQLITE_DONE {
      if result != SQLITE_ROW { throw lastError }
      items.append(decode(Row(statement: statement)))
    }
    return items
  }

  private func execute(_ script: String) throws { try check(sqlite3_exec(handle, script, nil, nil, nil)) }

  private func prepare(_ sql: String) throws -> OpaquePointer? {
    if let statement = prepared[sql] { return statement }
    var statement: OpaquePointer?
    try check(sqlite3_prepare_v2(handle, sql, -1, &statement, nil))
    prepared[sql] = statement
    return statement
  }

  private func check(_ result: Int32) throws { if result != SQLITE_OK { throw lastError } }

  private var lastError: DatabaseError {
    DatabaseError(description: "\(path): \(String(cString: sqlite3_errmsg(handle)))")
  }
}
