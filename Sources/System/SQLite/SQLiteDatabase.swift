import BiodCSQLite
@_exported import BiodSQL

/// An SQLite database in WAL mode.
package final class SQLiteDatabase: Database {
  /// Counting takes a lock that all connections share, for each allocation.
  private static let configured: Int32 = sqlite_stop_counting_memory()

  package let name: String
  /// Whether closing leaves the files as they are, with the log not copied into the main one.
  private let leavesFilesAlone: Bool
  private var patience: Duration
  private var waitingSince = ContinuousClock.now
  private var handle: OpaquePointer?
  private var prepared: [String: OpaquePointer] = [:]
  private var isInTransaction = false

  /// Opens or creates the database. `patience` is how long to wait for another process's transaction: by
  /// default long enough for a backup's brief lock, and short enough that a login gets the password in time.
  package init(
    path: String, migrations: [String], upgrades: Bool = true, patience: Duration = .milliseconds(250),
    leavesFilesAlone: Bool = false
  ) throws {
    name = path
    self.leavesFilesAlone = leavesFilesAlone
    self.patience = patience
    _ = Self.configured
    let flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX
    try check(sqlite3_open_v2(path, &handle, flags, nil))
    sqlite3_busy_handler(
      handle,
      { context, tries in
        let database = context.map { Unmanaged<SQLiteDatabase>.fromOpaque($0).takeUnretainedValue() }
        return database?.pause(after: tries) == true ? 1 : 0
      }, Unmanaged.passUnretained(self).toOpaque())
    try migrate(migrations, upgrades: upgrades)
    try execute("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA secure_delete = ON")
  }

  deinit {
    sqlite3_busy_handler(handle, nil, nil)
    for statement in prepared.values { sqlite3_finalize(statement) }
    _ = leavesFilesAlone && handle != nil ? sqlite_close_without_checkpoint(handle) : sqlite3_close(handle)
  }

  package func transaction<Result>(durable: Bool, _ body: () throws -> Result) throws -> Result {
    guard !isInTransaction else { return try body() }
    if durable { try execute("PRAGMA synchronous = FULL") }
    defer { if durable { try? execute("PRAGMA synchronous = NORMAL") } }
    try run("BEGIN IMMEDIATE")
    isInTransaction = true
    defer { isInTransaction = false }
    do {
      let result = try body()
      try run("COMMIT")
      return result
    } catch {
      try? run("ROLLBACK")  // SQLite may have rolled back already.
      throw error
    }
  }

  package func query<Item>(_ sql: String, _ values: [Value], _ decode: (any Row) -> Item) throws -> [Item] {
    // A full disk or an I/O error makes SQLite roll back by itself. If that error was caught, what follows
    // it must not be committed a statement at a time.
    guard !isInTransaction || sqlite3_get_autocommit(handle) == 0 else {
      throw DatabaseError("\(name): the transaction was rolled back after an error")
    }
    let statement = try prepare(sql)
    defer { sqlite3_reset(statement) }
    for (index, value) in values.enumerated() { try check(bind(value, to: statement, at: Int32(index + 1))) }
    var items: [Item] = []
    while case let result = sqlite3_step(statement), result != SQLITE_DONE {
      if result != SQLITE_ROW { throw lastError }
      items.append(decode(SQLiteRow(statement: statement)))
    }
    return items
  }

  package func version() throws -> Int64 { try query("PRAGMA user_version") { $0.integer(0) }.first ?? 0 }

  package func apply(migration: String, as version: Int) throws {
    try execute("\(migration); PRAGMA user_version = \(version)")
  }

  package func dropHistory() throws { try execute("PRAGMA wal_checkpoint(TRUNCATE)") }

  /// Copies the log into the main file and empties it. It waits for nobody, and fails if another is reading.
  package func checkpoint() throws {
    let usual = patience
    patience = .zero
    defer { patience = usual }
    try check(sqlite3_wal_checkpoint_v2(handle, nil, SQLITE_CHECKPOINT_TRUNCATE, nil, nil))
  }

  package func copyLog() throws { try execute("PRAGMA wal_checkpoint(PASSIVE)") }

  /// From now on, every page is read from the files again.
  package func dropCache() { sqlite3_db_release_memory(handle) }

  /// False once the patience is spent. SQLite's own pauses grow to 100 ms, and so miss the gaps between another
  /// process's short transactions.
  private func pause(after tries: Int32) -> Bool {
    if tries == 0 { waitingSince = .now }
    guard .now - waitingSince < patience else { return false }
    sqlite3_sleep(1)
    return true
  }

  private func execute(_ script: String) throws { try check(sqlite3_exec(handle, script, nil, nil, nil)) }

  private func prepare(_ sql: String) throws -> OpaquePointer? {
    if let statement = prepared[sql] { return statement }
    var statement: OpaquePointer?
    try check(sqlite3_prepare_v2(handle, sql, -1, &statement, nil))
    prepared[sql] = statement
    return statement
  }

  private func bind(_ value: Value, to statement: OpaquePointer?, at index: Int32) -> Int32 {
    let copy = unsafeBitCast(-1, to: sqlite3_destructor_type.self)  // SQLITE_TRANSIENT
    return switch value {
    case .integer(let number): sqlite3_bind_int64(statement, index, number)
    case .text(let text):
      sqlite3_bind_text64(statement, index, text, UInt64(text.utf8.count), copy, UInt8(SQLITE_UTF8))
    case .rawText(let bytes):
      sqlite3_bind_text64(
        statement, index, bytes.map(CChar.init(truncatingIfNeeded:)), UInt64(bytes.count), copy,
        UInt8(SQLITE_UTF8))
    case .blob(let bytes): sqlite3_bind_blob64(statement, index, bytes, UInt64(bytes.count), copy)
    }
  }

  private func check(_ result: Int32) throws { if result != SQLITE_OK { throw lastError } }

  private var lastError: DatabaseError {
    DatabaseError(
      "\(name): \(String(cString: sqlite3_errmsg(handle)))", isBusy: sqlite3_errcode(handle) == SQLITE_BUSY)
  }
}

private struct SQLiteRow: Row {
  let statement: OpaquePointer?

  func integer(_ column: Int32) -> Int64 { sqlite3_column_int64(statement, column) }

  func text(_ column: Int32) -> String { String(decoding: bytes(column), as: UTF8.self) }

  func blob(_ column: Int32) -> [UInt8] { Array(bytes(column)) }

  private func bytes(_ column: Int32) -> UnsafeRawBufferPointer {
    let start = sqlite3_column_blob(statement, column)
    return UnsafeRawBufferPointer(start: start, count: Int(sqlite3_column_bytes(statement, column)))
  }
}
