import BiodSQLite

/// One table, as it is copied from SQLite to PostgreSQL. Rows go a page at a time, in the order of the primary key.
/// A page is a JSON array of rows, with blobs in hex, which both engines can write and read by themselves.
struct Table {
  /// The rows that `condition` selects in either engine.
  struct Page {
    let condition: String
    let bounds: [Value]
    let count: Int
    let json: Value
  }

  private struct Column {
    enum Kind: String {
      case integer = "INTEGER"
      case text = "TEXT"
      case blob = "BLOB"
    }

    /// In quotes.
    let name: String
    let kind: Kind
    /// From 1, or 0 if it is not in the primary key.
    let placeInKey: Int64

    /// SQLite lets a column hold a value of any type, which is converted here as `Row` would.
    var sqliteJSON: String {
      kind == .blob
        ? "iif(\(name) IS NULL, NULL, lower(hex(\(name))))" : "CAST(\(name) AS \(kind.rawValue))"
    }

    var postgresJSON: String { kind == .blob ? "encode(\(name), 'hex')" : name }

    func postgresValue(from text: String) -> String {
      switch kind {
      case .integer: "(\(text))::bigint"
      case .text: text
      case .blob: "decode(\(text), 'hex')"
      }
    }

    func value(in row: any Row, at index: Int32) -> Value {
      switch kind {
      case .integer: .integer(row.integer(index))
      case .text: .rawText(row.blob(index))
      case .blob: .blob(row.blob(index))
      }
    }
  }

  private static let pageSize = 1000

  let name: String
  private let columns: [Column]
  private let key: [Column]

  /// Every table that `migrations` make. There is no list to keep up to date.
  static func all(after migrations: [String]) throws -> [Table] {
    let model = try SQLiteDatabase(path: ":memory:", migrations: migrations)
    return try names(in: model).map { try Table($0, in: model) }
  }

  static func names(in database: SQLiteDatabase) throws -> [String] {
    let sql =
      "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT GLOB 'sqlite_*' ORDER BY rowid"
    return try database.query(sql) { $0.text(0) }
  }

  private init(_ name: String, in model: SQLiteDatabase) throws {
    self.name = name
    columns = try model.query("SELECT name, type, pk FROM pragma_table_info(?)", [.text(name)]) {
      ($0.text(0), $0.text(1), $0.integer(2))
    }
    .map { column, type, place in
      guard let kind = Column.Kind(rawValue: type) else {
        throw DatabaseError("\(name).\(column) is of the type \(type), which cannot be moved")
      }
      return Column(name: "\"\(column)\"", kind: kind, placeInKey: place)
    }
    key = columns.filter { $0.placeInKey > 0 }.sorted { $0.placeInKey < $1.placeInKey }
    guard !key.isEmpty else { throw DatabaseError("\(name) has no primary key, and cannot be moved") }
  }

  /// Pages are found by the key's index. This count is not, so that it shows rows which a damaged index has lost.
  func count(in source: SQLiteDatabase) throws -> Int {
    try source.query("SELECT count(*) FROM \(quoted) NOT INDEXED") { Int($0.integer(0)) }.first ?? 0
  }

  /// The first page has no lower bound and the last no upper one, so together they cover every possible row.
  func forEachPage(in source: SQLiteDatabase, _ body: (Page) throws -> Void) throws {
    let marks = key.map { _ in "?" }.joined(separator: ", ")
    var after: [Value] = []
    repeat {
      let from = after.isEmpty ? "1 = 1" : "(\(order)) > (\(marks))"
      let last =
        try source.query(
          "SELECT \(order) FROM \(quoted) WHERE \(from) ORDER BY \(order) LIMIT 1 OFFSET \(Self.pageSize - 1)",
          after
        ) { row in key.enumerated().map { $1.value(in: row, at: Int32($0)) } }.first ?? []
      let condition = from + (last.isEmpty ? "" : " AND (\(order)) <= (\(marks))")
      let sql = """
        SELECT count(*), json_group_array(json_array(\(list(\.sqliteJSON))))
        FROM (SELECT * FROM \(quoted) WHERE \(condition) ORDER BY \(order))
        """
      for (count, json) in try source.query(sql, after + last, { (Int($0.integer(0)), $0.blob(1)) }) {
        // As when a key is of the wrong type, and so outside the bound that was made of it.
        guard last.isEmpty || count == Self.pageSize else { throw damage(in: source) }
        try body(Page(condition: condition, bounds: after + last, count: count, json: .rawText(json)))
      }
      after = last
    } while !after.isEmpty
  }

  func insert(_ page: Page, into target: any Database) throws {
    let values = columns.enumerated().map { $1.postgresValue(from: "fields ->> \($0)") }
    try target.run(
      """
      INSERT INTO \(quoted) (\(list(\.name)))
      SELECT \(values.joined(separator: ", ")) FROM jsonb_array_elements(?::jsonb) AS fields
      """, [page.json])
  }

  /// Whether `target` has the same rows within the page's bounds, and no others.
  func matches(_ page: Page, in target: any Database) throws -> Bool {
    let sql = """
      SELECT 1 WHERE ?::jsonb = (
        SELECT coalesce(jsonb_agg(jsonb_build_array(\(list(\.postgresJSON))) ORDER BY \(order)), '[]')
        FROM \(quoted) WHERE \(page.condition))
      """
    return try !target.query(sql, [page.json] + page.bounds) { _ in }.isEmpty
  }

  func damage(in source: SQLiteDatabase) -> DatabaseError {
    DatabaseError("\(source.name) has a damaged table, \(name). Copy it, and try REINDEX in sqlite3.")
  }

  private var quoted: String { "\"\(name)\"" }
  private var order: String { key.map(\.name).joined(separator: ", ") }

  private func list(_ form: (Column) -> String) -> String { columns.map(form).joined(separator: ", ") }
}
