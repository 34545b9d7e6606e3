import Posix
import SQLite
import Sodium

/// A state folder: the database, and beside it the master key that seals everything in it.
package final class Store {
  package struct Unusable: Error, CustomStringConvertible {
    package let description: String
  }

  /// Never edit a released entry: add one.
  private static let migrations = [
    """
    CREATE TABLE anchor (name TEXT PRIMARY KEY, box BLOB NOT NULL) WITHOUT ROWID;
    CREATE TABLE sealed (
      user TEXT NOT NULL, uid TEXT NOT NULL, kind TEXT NOT NULL, name TEXT NOT NULL, box BLOB NOT NULL,
      PRIMARY KEY (user, uid, kind, name));
    CREATE TABLE audit (
      id INTEGER PRIMARY KEY, time INTEGER NOT NULL, type TEXT NOT NULL, user TEXT NOT NULL,
      device TEXT NOT NULL, box BLOB NOT NULL);
    CREATE INDEX audit_by_time ON audit (time);
    CREATE INDEX audit_by_user ON audit (user, time)
    """
  ]
  private static let keyFile = "master.key"
  private static let keyCheck = MasterKey.Binding(owner: "", purpose: ["key check"])

  package let vault: Vault
  package let audit: AuditLog
  private let database: Database

  package init(folder: String, clock: @escaping () -> Timestamp) throws {
    database = try Database(path: folder + "/biod.db", migrations: Self.migrations)
    let check = try database.query("SELECT box FROM anchor WHERE name = 'key check'") { $0.blob(0) }.first
    let rows = try database.query("SELECT 1 FROM sealed UNION ALL SELECT 1 FROM audit LIMIT 1") {
      $0.integer(0)
    }
    let isEmpty = check == nil && rows.isEmpty
    let key = try Self.masterKey(in: folder, mayCreate: isEmpty)
    guard isEmpty || check.flatMap({ key.open($0, Self.keyCheck) }) != nil else {
      throw Unusable(
        description: "\(folder)/\(Self.keyFile) is not the key of this store; restore the right one")
    }
    audit = AuditLog(database: database, key: key, clock: clock)
    vault = Vault(database: database, key: key, audit: audit)
    guard isEmpty else { return }
    try durably {
      try database.run("INSERT INTO anchor VALUES ('key check', ?)", [.blob(key.seal([], Self.keyCheck))])
      try audit.begin()
    }
  }

  /// Commits all of `body` or none of it, and returns once that would survive a power cut.
  package func durably(_ body: () throws -> Void) throws { try database.transaction(durable: true, body) }

  private static func masterKey(in folder: String, mayCreate: Bool) throws -> MasterKey {
    let path = "\(folder)/\(keyFile)"
    let remedy = "restore it from a backup, or move \(folder) away and enrol again"
    if !Files.exists(path) {
      guard mayCreate else { throw Unusable(description: "\(path) is missing; \(remedy)") }
      var fresh = randomBytes(MasterKey.size)
      defer { wipe(&fresh) }
      try Files.writeDurably(fresh, named: keyFile, in: folder)
    }
    var bytes = try Files.readSecret(path, limit: MasterKey.size + 1)
    guard let key = MasterKey(taking: &bytes) else {
      throw Unusable(description: "\(path) is damaged; \(remedy)")
    }
    return key
  }
}
