import BiodAuthCore
import BiodPosix
import BiodPostgres
import BiodSQLite
import BiodSodium

/// Moves a state folder's SQLite database into an empty PostgreSQL one.
///
/// 1. The source is locked against every other process, and is only read.
/// 2. One transaction makes the tables, fills them, and compares them with the source. If it is interrupted, the
///    target is empty again.
/// 3. The source is put aside with a copy of its key, so that no server goes on with it. A run that was interrupted
///    just before this finds a target that equals the source, and does only this step.
///
/// Nothing is unsealed, and an earlier format stays as it is until the server upgrades it.
package struct PostgresMove {
  package struct Outcome: Encodable {
    /// By table. Empty if an earlier run had finished.
    package let rows: [String: Int]
    /// Tables that another program has added, which stay in the source.
    package let skipped: [String]
    /// The state folder that now holds the source.
    package let source: String
  }

  package typealias Progress = (_ what: String, _ done: Int, _ total: Int) -> Void

  private static let asideName = "before-postgresql"

  private let folder: String
  private let url: String
  private var file: String { "\(folder)/\(Storage.fileName)" }
  private var aside: String { "\(folder)/\(Self.asideName)" }
  private var fileAside: String { "\(aside)/\(Storage.fileName)" }

  package init(folder: String, url: String) { (self.folder, self.url) = (folder, url) }

  package func run(progress: Progress) throws -> Outcome {
    let target = try PostgresDatabase(url: url, migrations: Schema.migrations, upgrades: false)
    guard Files.exists(file), !SealedStore.isEmptied(file) else {
      guard Files.exists(fileAside), try target.version() > 0, try key(of: target) != nil else {
        throw Problem(
          .notFound, "\(folder) has no accounts in SQLite. Name the server's folder with --state.")
      }
      return Outcome(rows: [:], skipped: [], source: aside)
    }
    guard !Files.exists(fileAside) else {
      throw Problem(.conflict, "\(aside) is left from an earlier move. Move it away, and try again.")
    }
    let source = try lockSource()
    guard let key = try key(of: source) else {
      throw Problem(
        .unavailable, "\(folder)/master.key is missing, or is not the key of \(file). Restore it.")
    }
    let migrations = Array(Schema.migrations.prefix(Int(try source.version())))
    let tables = try Table.all(after: migrations)
    let rows = try Dictionary(uniqueKeysWithValues: tables.map { ($0.name, try $0.count(in: source)) })
    let skipped = try Table.names(in: source).filter { rows[$0] == nil }

    func forEachPage(_ what: String, _ body: (Table, Table.Page) throws -> Void) throws {
      let total = rows.values.reduce(0, +)
      var done = 0
      for table in tables {
        let end = done + rows[table.name, default: 0]
        try table.forEachPage(in: source) { page in
          done += page.count
          try body(table, page)
          progress(what, done, total)
        }
        guard done == end else { throw table.damage(in: source) }
      }
    }

    try target.transaction(durable: true) {
      // Each statement is brief, but the planner cannot know that, and would compile it or share it out.
      try target.run("SET LOCAL jit = off")
      try target.run("SET LOCAL max_parallel_workers_per_gather = 0")
      let found = try Self.tableNames(in: target)
      if found.isEmpty {
        try target.migrate(migrations, upgrades: true)
        try forEachPage("rows copied") { try $0.insert($1, into: target) }
      } else if try found != Set(rows.keys).union(["biod_version"]) || target.version() != migrations.count {
        throw Self.occupied
      }
      try forEachPage("rows verified") { table, page in
        guard try !table.matches(page, in: target) else { return }
        guard found.isEmpty else { throw Self.occupied }
        throw DatabaseError("The copy of \(table.name) differs from its source, so nothing was moved.")
      }
    }
    // If this takes too long, autovacuum does it later.
    for table in tables { try? target.run("ANALYZE \"\(table.name)\"") }
    try putAside(source, with: key)
    return Outcome(rows: rows, skipped: skipped, source: aside)
  }

  private static let occupied = Problem(
    .conflict,
    "The PostgreSQL database is not empty, and is not a copy of this one. Create an empty database, and name it in the settings."
  )

  private static func tableNames(in target: PostgresDatabase) throws -> Set<String> {
    let sql = "SELECT tablename::text FROM pg_tables WHERE schemaname !~ '^(pg_|information_schema$)'"
    return Set(try target.query(sql) { $0.text(0) })
  }

  /// A server of any version has the file open for as long as it runs, and then SQLite refuses this lock.
  private func lockSource() throws -> SQLiteDatabase {
    do {
      let source = try SQLiteDatabase(path: file, migrations: Schema.migrations, upgrades: false)
      try source.run("PRAGMA locking_mode = EXCLUSIVE")
      try source.transaction(durable: false) {}
      return source
    } catch let error as DatabaseError {
      guard error.isBusy else { throw error }
      throw Problem(
        .conflict, "A server or another program has \(file) open. Stop it first: systemctl stop biod-server")
    }
  }

  /// After an interrupted rotation, it may be in either file.
  private func key(of database: any Database) throws -> MasterKey? {
    let files = KeyFiles(folder: folder)
    for slot in KeyFiles.Slot.allCases where files.has(slot) {
      if let key = try KeyRing(slot, in: files).present, try SealedStore(database).isSealed(under: key) {
        return key
      }
    }
    return nil
  }

  /// The source gets its own copy of the key, so that a later rotation does not leave it unreadable.
  private func putAside(_ source: SQLiteDatabase, with key: MasterKey) throws {
    try Files.makeFolder(aside, mode: 0o700)
    try KeyRing.write(key, before: KeyFiles(folder: folder), to: KeyFiles(folder: aside), .current)
    try source.checkpoint()
    try withExtendedLifetime(source) {
      try Files.renameDurably(Storage.fileName, to: "\(Self.asideName)/\(Storage.fileName)", in: folder)
      try Files.flush(aside)
      for suffix in ["-wal", "-shm"] { Files.remove(file + suffix) }
    }
  }
}
