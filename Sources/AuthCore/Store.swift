import Posix
import SQLite
import Sodium

/// The database in a state folder, before it has been given its key.
package struct SealedStore {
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
    CREATE INDEX audit_by_user ON audit (user, time);
    CREATE INDEX audit_forgotten ON audit (user, time) WHERE type = 'user_forgotten'
    """
  ]
  private static let keyCheck = MasterKey.Binding(owner: "", purpose: ["key check"])

  fileprivate let database: Database

  package init(folder: String) throws {
    database = try Database(path: folder + "/biod.db", migrations: Self.migrations)
  }

  /// Only for an empty store may a key be made.
  package func isEmpty() throws -> Bool {
    let sql = "SELECT 1 FROM anchor UNION ALL SELECT 1 FROM sealed UNION ALL SELECT 1 FROM audit LIMIT 1"
    return try database.query(sql) { $0.integer(0) }.isEmpty
  }

  /// Nil if `key` is not this store's, so that a wrong key is never taken for tampering.
  package func open(with key: MasterKey, clock: @escaping () -> Timestamp) throws -> Store? {
    let store = Store(self, key: key, clock: clock)
    if try isEmpty() {
      try store.durably {
        try setCheck(for: key)
        try store.audit.begin()
      }
    }
    let check = try database.query("SELECT box FROM anchor WHERE name = 'key check'") { $0.blob(0) }
    return check.contains { key.open($0, Self.keyCheck) != nil } ? store : nil
  }

  fileprivate func setCheck(for key: MasterKey) throws {
    try database.run("REPLACE INTO anchor VALUES ('key check', ?)", [.blob(key.seal([], Self.keyCheck))])
  }
}

/// The vault and the audit log, in one database and under one master key.
package final class Store {
  package let vault: Vault
  package let audit: AuditLog
  private let sealed: SealedStore

  fileprivate init(_ sealed: SealedStore, key: MasterKey, clock: @escaping () -> Timestamp) {
    self.sealed = sealed
    audit = AuditLog(database: sealed.database, key: key, clock: clock)
    vault = Vault(database: sealed.database, key: key, audit: audit)
  }

  package var key: MasterKey { vault.key }

  /// Commits all of `body` or none of it, and returns once that would survive a power cut.
  package func durably(_ body: () throws -> Void) throws {
    try sealed.database.transaction(durable: true, body)
  }

  /// Leaves the whole store in its one file, so that the next start has no log to replay.
  package func settle() { try? sealed.database.dropHistory() }

  /// Seals everything afresh, in one transaction: the store is never under both keys, or under neither.
  /// What did not open before does not open after. `working` is called as it goes.
  package func rotate(to new: MasterKey, working: () -> Void) throws {
    try durably {
      try vault.reseal(under: new, working: working)
      try audit.reseal(under: new, working: working)
      try sealed.setCheck(for: new)
    }
    vault.key = new
    audit.key = new
    settle()  // The log still holds boxes under the old key.
  }
}
