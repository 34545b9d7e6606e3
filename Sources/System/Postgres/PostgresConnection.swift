import BiodCPostgres
import BiodSQL
import Glibc

/// One connection through libpq, on which every call has a deadline. A server that has frozen still has its
/// packets acknowledged, so no timeout of TCP's would notice.
final class PostgresConnection {
  enum State {
    case open
    /// The server has closed it.
    case lost
    /// We have closed it: the server did not answer, or is a standby.
    case abandoned
  }

  /// Longer than the wait for a lock, so that a busy server is not taken for a frozen one.
  private static let patience = Duration.seconds(7)
  /// An instance that hangs in a transaction must not stop the others for long.
  private static let session = """
    SET lock_timeout = '5s'; SET idle_in_transaction_session_timeout = '10s';
    SET default_transaction_isolation = 'read committed'; SET synchronous_commit = on;
    SET client_min_messages = error; SET plan_cache_mode = force_generic_plan; SET enable_seqscan = off
    """
  private static let (lockNotAvailable, readOnly) = ("55P03", "25006")

  private var handle: OpaquePointer?
  private var prepared: [String: String] = [:]

  init(url: String) throws {
    // What the URL says comes last, and so wins.
    let settings = [("connect_timeout", "3"), ("fallback_application_name", "biod-server"), ("dbname", url)]
    let (keys, values) = (settings.map { strdup($0.0) }, settings.map { strdup($0.1) })
    defer { for string in keys + values { free(string) } }
    handle = PQconnectdbParams(
      keys.map { UnsafePointer($0) } + [nil], values.map { UnsafePointer($0) } + [nil], 1)
    guard state == .open, PQsetnonblocking(handle, 1) == 0 else { throw failure(nil) }
    try execute(Self.session)
  }

  deinit { PQfinish(handle) }

  var state: State { handle == nil ? .abandoned : PQstatus(handle) == CONNECTION_OK ? .open : .lost }

  var isInSoundTransaction: Bool { PQtransactionStatus(handle) == PQTRANS_INTRANS }

  func execute(_ script: String, patience: Duration = patience) throws {
    PQclear(try answer(to: PQsendQuery(handle, script), within: patience))
  }

  func query<Item>(_ sql: String, _ values: [Value], _ decode: (any Row) -> Item) throws -> [Item] {
    let values = values.map(\.wire)
    let statement = try prepared[sql] ?? prepare(sql, types: values.map(\.type))
    // One byte more, so that even an empty value has an address: none would mean NULL.
    let sent = (values.flatMap(\.bytes) + [0]).withUnsafeBytes { all in
      var next = all.bindMemory(to: CChar.self).baseAddress
      let starts = values.map { value in
        defer { next = next?.advanced(by: value.bytes.count) }
        return next
      }
      let (lengths, binary) = (values.map { Int32($0.bytes.count) }, values.map { _ in Int32(1) })
      return PQsendQueryPrepared(handle, statement, Int32(values.count), starts, lengths, binary, 1)
    }
    let result = try answer(to: sent)
    defer { PQclear(result) }
    return (0..<PQntuples(result)).map { decode(PostgresRow(result: result, row: $0)) }
  }

  private func prepare(_ sql: String, types: [Oid]) throws -> String {
    let parts = sql.split(separator: "?", omittingEmptySubsequences: false)
    let numbered = parts.enumerated().map { $0 == 0 ? String($1) : "$\($0)\($1)" }.joined()
    let statement = "s\(prepared.count)"
    PQclear(try answer(to: PQsendPrepare(handle, statement, numbered, Int32(types.count), types)))
    prepared[sql] = statement
    return statement
  }

  /// The last result of what was just sent. `sent` is what libpq said to sending it.
  private func answer(to sent: Int32, within patience: Duration = patience) throws -> OpaquePointer? {
    guard sent == 1 else { throw failure(nil) }
    let deadline = ContinuousClock.now + patience
    var last: OpaquePointer?
    defer { PQclear(last) }
    while true {
      try waitForResult(until: deadline)
      guard let next = PQgetResult(handle) else { break }
      PQclear(last)
      last = next
    }
    guard [PGRES_COMMAND_OK, PGRES_TUPLES_OK].contains(PQresultStatus(last)) else { throw failure(last) }
    return last.take()
  }

  private func waitForResult(until deadline: ContinuousClock.Instant) throws {
    while case let unsent = PQflush(handle), unsent != 0 || PQisBusy(handle) == 1 {
      guard unsent >= 0 else { throw failure(nil) }
      var socket = pollfd(
        fd: PQsocket(handle), events: Int16(POLLIN | (unsent > 0 ? POLLOUT : 0)), revents: 0)
      guard poll(&socket, 1, Int32(max(0, (deadline - .now) / .milliseconds(1)))) != 0 else {
        PQfinish(handle.take())
        throw DatabaseError("PostgreSQL did not answer in time")
      }
      guard PQconsumeInput(handle) == 1 else { throw failure(nil) }
    }
  }

  /// Only the primary message: the detail quotes values.
  private func failure(_ result: OpaquePointer?) -> DatabaseError {
    func field(_ letter: Unicode.Scalar) -> String? {
      PQresultErrorField(result, Int32(letter.value)).map { String(cString: $0) }
    }
    let message = (field("M") ?? String(cString: PQerrorMessage(handle))).prefix { !$0.isNewline }
    // After a failover, the same name may lead to the new primary.
    if field("C") == Self.readOnly { PQfinish(handle.take()) }
    return DatabaseError("PostgreSQL: \(message)", isBusy: field("C") == Self.lockNotAvailable)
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
