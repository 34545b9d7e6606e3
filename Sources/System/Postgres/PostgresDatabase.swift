import BiodCPostgres
@_exported import BiodSQL

/// PostgreSQL as a `Database`. It connects again after the server has been away, frozen or read-only.
package final class PostgresDatabase: Database {
  /// Every transaction takes this lock, which makes them as serial as SQLite's. The number is "biod".
  private static let lock = "SELECT pg_advisory_xact_lock(1651076964)"

  package let name: String = "PostgreSQL"
  private let url: String
  private var connection: PostgresConnection?
  private var isInTransaction = false

  package init(url: String, migrations: [String], upgrades: Bool = true) throws {
    _ = try Self.environment(for: url)  // libpq's own message would quote the password.
    self.url = url
    try migrate(migrations, upgrades: upgrades)
  }

  /// The variables that point PostgreSQL's own programs at `url`, without putting it on a command line.
  package static func environment(for url: String) throws -> [String: String] {
    guard let options = PQconninfoParse(url, nil) else {
      throw DatabaseError("The database's URL is not one that PostgreSQL takes: postgresql://USER@HOST/NAME")
    }
    defer { PQconninfoFree(options) }
    let all = sequence(first: options) { $0 + 1 }.prefix { $0.pointee.keyword != nil }.map(\.pointee)
    return all.reduce(into: [:]) { found, option in
      if let name = option.envvar, let value = option.val {
        found[String(cString: name)] = String(cString: value)
      }
    }
  }

  /// A commit is sent once. If its answer does not come, this throws, though it may have taken effect.
  package func transaction<Result>(durable: Bool, _ body: () throws -> Result) throws -> Result {
    guard !isInTransaction else { return try body() }
    do {
      let connection = try reconnecting { connection in
        try connection.execute("BEGIN; \(durable ? "" : "SET LOCAL synchronous_commit = off;") \(Self.lock)")
        return connection
      }
      isInTransaction = true
      defer { isInTransaction = false }
      let result = try body()
      // After an error that `body` swallowed, COMMIT would roll back and report success.
      guard connection.isInSoundTransaction else { throw DatabaseError("\(name): the transaction failed") }
      try connection.execute("COMMIT")
      return result
    } catch {
      try? connection?.execute("ROLLBACK")
      throw error
    }
  }

  package func query<Item>(_ sql: String, _ values: [Value], _ decode: (any Row) -> Item) throws -> [Item] {
    try reconnecting { try $0.query(sql, values, decode) }
  }

  package func version() throws -> Int64 {
    let exists = try query("SELECT count(to_regclass('biod_version'))") { $0.integer(0) } == [1]
    return try exists ? query("SELECT max(version) FROM biod_version") { $0.integer(0) }.first ?? 0 : 0
  }

  package func apply(migration: String, as version: Int) throws {
    let types = [
      ("INTEGER", "BIGINT"), ("BLOB", "BYTEA"), ("TEXT", #"TEXT COLLATE "C""#), (" WITHOUT ROWID", ""),
    ]
    try open().execute(
      """
      \(types.reduce(migration) { $0.replacing($1.0, with: $1.1) });
      CREATE TABLE IF NOT EXISTS biod_version (version BIGINT PRIMARY KEY);
      INSERT INTO biod_version VALUES (\(version))
      """, patience: .seconds(3600))
  }

  /// That is the work of PostgreSQL's vacuum.
  package func dropHistory() {}

  /// That is the work of PostgreSQL's checkpointer.
  package func copyLog() {}

  private func open() throws -> PostgresConnection {
    if let connection, connection.state == .open || isInTransaction { return connection }
    connection = nil
    let opened = try PostgresConnection(url: url)
    connection = opened
    return opened
  }

  /// A connection that the server has closed is found only by using it. Outside a transaction nothing is
  /// written, so it is safe to try again.
  private func reconnecting<Result>(_ attempt: (PostgresConnection) throws -> Result) throws -> Result {
    let connection = try open()
    do { return try attempt(connection) } catch {
      guard !isInTransaction, connection.state == .lost else { throw error }
      return try attempt(open())
    }
  }
}
