import CPostgres
import Glibc
@_exported import SQL

/// A connection to PostgreSQL, which mends itself after the server has been away.
package final class PostgresDatabase: Database {
  /// Every transaction takes this lock, which makes them as serial as SQLite's. The number is "biod".
  private static let lock = "SELECT pg_advisory_xact_lock(1651076964)"
  /// An instance that hangs in a transaction must not stop the others for long.
  private static let session = """
    SET lock_timeout = '5s'; SET idle_in_transaction_session_timeout = '10s';
    SET default_transaction_isolation = 'read committed'; SET synchronous_commit = on;
    SET client_min_messages = error; SET plan_cache_mode = force_generic_plan; SET enable_seqscan = off
    """

  package let name: String = "PostgreSQL"
  private let handle: OpaquePointer?
  private var prepared: [String: String] = [:]
  private var isInTransaction = false

  package init(url: String, migrations: [String]) throws {
    _ = try Self.environment(for: url)  // libpq's own message would quote the password.
    // What the URL says comes last, and so wins.
    let settings = [
      ("connect_timeout", "3"), ("tcp_user_timeout", "10000"), ("fallback_application_name", "biod-server"),
      ("dbname", url),
    ]
    let (keys, values) = (settings.map { strdup($0.0) }, settings.map { strdup($0.1) })
    defer { for string in keys + values { free(string) } }
    handle = PQconnectdbParams(
      keys.map { UnsafePointer($0) } + [nil], values.map { UnsafePointer($0) } + [nil], 1)
    try execute(Self.session)
    try migrate(migrations)
  }

  deinit { PQfinish(handle) }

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

  package func transaction<Result>(durable: Bool, _ body: () throws -> Result) throws -> Result {
    guard !isInTransaction else { return try body() }
    do {
      try reconnecting {
        try execute("BEGIN; \(durable ? "" : "SET LOCAL synchronous_commit = off;") \(Self.lock)")
      }
      isInTransaction = true
      defer { isInTransaction = false }
      let result = try body()
      // After an error that `body` swallowed, COMMIT would roll back and report success.
      guard PQtransactionStatus(handle) == PQTRANS_INTRANS else { throw failure(nil) }
      try execute("COMMIT")
      return result
    } catch {
      try? execute("ROLLBACK")
      throw error
    }
  }

  package func query<Item>(_ sql: String, _ values: [Value], _ decode: (any Row) -> Item) throws -> [Item] {
    let result = try reconnecting { try send(sql, values.map(\.wire)) }
    defer { PQclear(result) }
    return (0..<PQntuples(result)).map { decode(PostgresRow(result: result, row: $0)) }
  }

  package func version() throws -> Int64 {
    let exists = try query("SELECT count(to_regclass('biod_version'))") { $0.integer(0) } == [1]
    return try exists ? query("SELECT max(version) FROM biod_version") { $0.integer(0) }.first ?? 0 : 0
  }

  package func apply(migration: String, as version: Int) throws {
    let types = [
      ("INTEGER", "BIGINT"), ("BLOB", "BYTEA"), ("TEXT", #"TEXT COLLATE "C""#), (" WITHOUT ROWID", ""),
    ]
    try execute(
      """
      \(types.reduce(migration) { $0.replacing($1.0, with: $1.1) });
      CREATE TABLE IF NOT EXISTS biod_version (version BIGINT PRIMARY KEY);
      INSERT INTO biod_version VALUES (\(version))
      """)
  }

  /// That is the work of PostgreSQL's vacuum.
  package func dropHistory() {}

  /// A connection is found dead only by using it. Outside a transaction nothing is written, so it is safe
  /// to try again.
  private func reconnecting<Result>(_ attempt: () throws -> Result) throws -> Result {
    do { return try attempt() } catch {
      guard !isInTransaction, PQstatus(handle) == CONNECTION_BAD else { throw error }
      prepared = [:]
      PQreset(handle)
      try execute(Self.session)
      return try attempt()
    }
  }

  private func send(_ sql: String, _ values: [(type: Oid, bytes: [UInt8])]) throws -> OpaquePointer? {
    let statement = try prepared[sql] ?? prepare(sql, types: values.map(\.type))
    // One byte more, so that even an empty value has an address: none would mean NULL.
    return try (values.flatMap(\.bytes) + [0]).withUnsafeBytes { all in
      var next = all.bindMemory(to: CChar.self).baseAddress
      let starts = values.map { value in
        defer { next = next?.advanced(by: value.bytes.count) }
        return next
      }
      let (lengths, binary) = (values.map { Int32($0.bytes.count) }, values.map { _ in Int32(1) })
      return try checked(PQexecPrepared(handle, statement, Int32(values.count), starts, lengths, binary, 1))
    }
  }

  private func prepare(_ sql: String, types: [Oid]) throws -> String {
    let parts = sql.split(separator: "?", omittingEmptySubsequences: false)
    let numbered = parts.enumerated().map { $0 == 0 ? String($1) : "$\($0)\($1)" }.joined()
    let statement = "s\(prepared.count)"
    PQclear(try checked(PQprepare(handle, statement, numbered, Int32(types.count), types)))
    prepared[sql] = statement
    return statement
  }

  private func execute(_ script: String) throws {
    guard PQstatus(handle) == CONNECTION_OK else { throw failure(nil) }
    PQclear(try checked(PQexec(handle, script)))
  }

  private func checked(_ result: OpaquePointer?) throws -> OpaquePointer? {
    guard ![PGRES_COMMAND_OK, PGRES_TUPLES_OK].contains(PQresultStatus(result)) else { return result }
    defer { PQclear(result) }
    throw failure(result)
  }

  /// Only the primary message: the detail quotes values.
  private func failure(_ result: OpaquePointer?) -> DatabaseError {
    let primary = PQresultErrorField(result, Int32(UInt8(ascii: "M"))) ?? PQerrorMessage(handle)
    let message = primary.map { String(cString: $0) }?.prefix { !$0.isNewline } ?? ""
    return DatabaseError("\(name): \(message.isEmpty ? "the transaction failed" : message)")
  }
}

extension Value {
  /// The type's number in `pg_type`, and the value in PostgreSQL's binary form.
  fileprivate var wire: (type: Oid, bytes: [UInt8]) {
    switch self {
    case .integer(let number): (20, withUnsafeBytes(of: number.bigEndian, Array.init))
    case .text(let text): (25, Array(text.utf8))
    case .rawText(let bytes): (25, bytes)
    case .blob(let bytes): (17, bytes)
    }
  }
}

private struct PostgresRow: Row {
  let result: OpaquePointer?
  let row: Int32

  func integer(_ column: Int32) -> Int64 { bytes(column).reduce(0) { $0 << 8 | Int64($1) } }

  func text(_ column: Int32) -> String { String(decoding: bytes(column), as: UTF8.self) }

  func blob(_ column: Int32) -> [UInt8] { Array(bytes(column)) }

  private func bytes(_ column: Int32) -> UnsafeRawBufferPointer {
    UnsafeRawBufferPointer(
      start: PQgetvalue(result, row, column), count: Int(PQgetlength(result, row, column)))
  }
}
