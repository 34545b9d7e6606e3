import BiodAuthCore
import BiodPosix
import BiodPostgres
import BiodSQLite

/// Where the accounts are: SQLite in the state folder, or PostgreSQL. The master key is in the folder either way.
package struct Storage: Sendable {
  static let fileName = "accounts.db"
  private static let dumpName = "accounts.pgdump"
  /// All that a backup's folder may hold while it is being written.
  package static let backupFiles: [String] = [
    fileName, fileName + "-journal", dumpName, "master.key", "master.key.new",
  ]

  private let folder: String
  private let postgresURL: String?
  private let policy: Policy
  private var file: String { "\(folder)/\(Self.fileName)" }

  package init(folder: String, postgresURL: String?, policy: Policy) {
    (self.folder, self.postgresURL, self.policy) = (folder, postgresURL, policy)
  }

  /// A key is never taken up by a second database, since rotating it there would leave the first unreadable.
  package func open(
    readers: Int, clock: @escaping @Sendable () -> Timestamp, mayCreate: Bool = true, upgrades: Bool = true
  ) throws -> Accounts {
    let hasKey = KeyFiles(folder: folder).has(.current)
    let hasFile = Files.exists(file) && !SealedStore.isEmptied(file)
    guard hasKey || mayCreate else {
      throw Problem(.notFound, "\(folder) has no master.key. Name the server's folder with --state.")
    }
    guard postgresURL != nil || hasFile || !hasKey else {
      throw BadSetting(
        "\(folder) has a master key, but \(Self.fileName) is missing or empty. For PostgreSQL, give the --config that names it; otherwise restore a backup."
      )
    }
    guard postgresURL == nil || !hasFile else {
      throw BadSetting(
        "\(folder) holds accounts in SQLite. To take them to PostgreSQL, run biod-server move-to-postgresql; to start without them, use another --state folder."
      )
    }
    try Files.makeFolder(folder, mode: 0o700)
    let store = try AccountStore(folder: folder, readers: readers, upgrades: upgrades, clock: clock) {
      try connect(mayCreate: mayCreate, upgrades: upgrades)
    }
    return Accounts(store: store, policy: policy)
  }

  private func connect(mayCreate: Bool, upgrades: Bool) throws -> any Database {
    guard let postgresURL else {
      let database = try SQLiteDatabase(
        path: file, migrations: Schema.migrations, upgrades: upgrades, patience: .seconds(5))
      guard Files.exists(file) else {
        throw DatabaseError("\(file) has just been moved to PostgreSQL; check the setting database")
      }
      // In KiB. Each connection has its own, and drops it whenever another writes, so more is only memory.
      try database.run("PRAGMA cache_size = -1000")
      return database
    }
    let database = try PostgresDatabase(url: postgresURL, migrations: Schema.migrations, upgrades: upgrades)
    guard try mayCreate || !SealedStore(database).isEmpty() else {
      throw BadSetting("no server has used this database; check the setting database")
    }
    return database
  }

  /// For a server that is starting. It adopts a backup in SQLite, since whoever put that beside master.key could as
  /// well have replaced the key. Others can write to PostgreSQL, so there the operator must say that it is one.
  package func openToServe(readers: Int, clock: @escaping @Sendable () -> Timestamp, notice: (String) -> Void)
    throws -> Accounts
  {
    do {
      return try open(readers: readers, clock: clock)
    } catch let unavailable as KeyUnavailable where unavailable.isBackup && postgresURL == nil {
      if try adoptBackup() { notice("\(file) is a restored backup, and now has a new master key") }
      return try open(readers: readers, clock: clock)
    }
  }

  /// For an operator's command, which makes no store where there is none.
  package func openExisting(upgrades: Bool = true) throws -> Accounts {
    try open(readers: 1, clock: Timestamp.now, mayCreate: false, upgrades: upgrades)
  }

  /// Takes up a restored database that is under one of master.key's earlier keys, and seals it under a new one, since
  /// the earlier may have leaked. False if it is under the present key.
  package func adoptBackup() throws -> Bool {
    let files = KeyFiles(folder: folder)
    do {
      _ = try openExisting(upgrades: false)
      return false
    } catch let unavailable as KeyUnavailable where unavailable.isBackup {
      // A rotation between reading master.key and writing it would lose its new key.
      guard let lock = try Files.claimFolder(folder, mode: 0o700) else { throw Problem.folderInUse }
      defer { withExtendedLifetime(lock) {} }
      let database = try connect(mayCreate: false, upgrades: false)
      guard let key = try KeyRing(.current, in: files).key(of: database) else { throw unavailable }
      try KeyRing.write(key, before: files, to: files, .current)
    }
    let rotation = try openExisting().rotation
    try rotation.rotateMasterKey()
    try rotation.rotateSigningKey(revoking: true)  // Those in the backup may have been revoked since.
    return true
  }

  /// Saves one moment of the database, and its key, in a folder that is there and empty. An earlier format stays as it
  /// is, so that the backup is a way back from an upgrade.
  package func backUp(to target: String) throws {
    try openExisting(upgrades: false).store.holdingKey { connection in
      let path = "\(target)/\(postgresURL == nil ? Self.fileName : Self.dumpName)"
      if let postgresURL {
        let dump = try ThisProcess.start(
          ["pg_dump", "--no-password", "--format=custom", "--file", path],
          adding: PostgresDatabase.environment(for: postgresURL))
        guard dump() else { throw DatabaseError("pg_dump failed, so no backup was made") }
      } else {
        do { try connection.database.run("VACUUM INTO ?", [.text(path)]) } catch {
          throw DatabaseError("no backup was made; check that its disk has room (\(error))")
        }
      }
      try Files.flush(path)
      try connection.renewKey()
      try KeyRing.write(
        connection.store.key, before: connection.files, to: KeyFiles(folder: target), .current)
    }
  }
}
