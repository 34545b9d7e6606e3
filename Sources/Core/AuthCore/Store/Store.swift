import BiodPosix
import BiodSQL
import BiodSodium

/// A database, before it has been given its key.
package struct SealedStore {
  /// The daemon's database has had just these, and the server's has had the first among its own. Never edit a
  /// released entry: add one.
  package static let migrations: [String] = [
    """
    CREATE TABLE anchor (name TEXT PRIMARY KEY, box BLOB NOT NULL) WITHOUT ROWID;
    CREATE TABLE sealed (
      "user" TEXT NOT NULL, uid TEXT NOT NULL, kind TEXT NOT NULL, name TEXT NOT NULL, box BLOB NOT NULL,
      PRIMARY KEY ("user", uid, kind, name));
    CREATE TABLE audit (
      id INTEGER PRIMARY KEY, time INTEGER NOT NULL, type TEXT NOT NULL, "user" TEXT NOT NULL,
      device TEXT NOT NULL, box BLOB NOT NULL);
    CREATE INDEX audit_by_time ON audit (time);
    CREATE INDEX audit_by_user ON audit ("user", time);
    CREATE INDEX audit_forgotten ON audit ("user", time) WHERE type = 'user_forgotten'
    """,
    // From here on the log may be pruned, or be under several keys. Version 1 would take either for tampering.
    "INSERT OR IGNORE INTO anchor SELECT 'audit held', x'' WHERE EXISTS (SELECT 1 FROM audit)",
    // From here on an owner may be retired, and a `Sweep` be under way. Version 2 would undo or lose either.
    // Keys may be other than Ed25519, which it would take for tampering.
    "CREATE TABLE IF NOT EXISTS local_account (name TEXT PRIMARY KEY) WITHOUT ROWID",
  ]

  let database: any Database

  package init(_ database: any Database) { self.database = database }

  /// SQLite takes a file of under two bytes for a new database, and deletes its log.
  package static func isEmptied(_ path: String) -> Bool { (try? Files.read(path, limit: 1)) != nil }

  /// For SQLite. Rotation finds records by their index, and one that it missed would be lost.
  package func requireSoundIndex() throws {
    guard try database.query("PRAGMA integrity_check(sealed)", { $0.text(0) }) == ["ok"] else {
      throw database.damagedIndex
    }
  }

  /// Only for an empty store may a key be made.
  package func isEmpty() throws -> Bool {
    let sql = "SELECT 1 FROM anchor UNION ALL SELECT 1 FROM sealed UNION ALL SELECT 1 FROM audit LIMIT 1"
    return try database.query(sql) { _ in }.isEmpty
  }

  /// Of an owner's records, in order.
  package func names(of owner: Owner, kind: String) throws -> [String] {
    let sql = "SELECT name FROM sealed WHERE \(Vault.ofKind) ORDER BY name"
    return try database.query(sql, [owner.name, owner.uidText, kind].map(Value.text)) { $0.text(0) }
  }

  /// Changes with every audit entry, and so with nearly every commit.
  package func lastChange() throws -> [UInt8]? { try database.anchor("audit head") }

  /// Nil if `key` is not this store's, so that a wrong key is never taken for tampering.
  package func open(with key: MasterKey, clock: @escaping () -> Timestamp) throws -> Store? {
    let store = Store(self, key: key, clock: clock)
    store.vault.previousKey = try previousKey(before: key)
    if try isEmpty() {
      try store.durably {
        try setCheck(for: key)
        try store.audit.begin()
      }
    }
    guard try isSealed(under: key) else { return nil }
    store.vault.lookForSweeps()
    return store
  }

  /// Either anchor will do, or one flipped bit would shut the whole store, even to its recovery key.
  package func isSealed(under key: MasterKey) throws -> Bool {
    try ["key check", AuditLog.head].contains { name in
      try database.anchor(name).flatMap { key.open($0, .anchor(name)) } != nil
    }
  }

  func setCheck(for key: MasterKey) throws {
    try database.setAnchor("key check", to: key.seal([], .anchor("key check")))
  }
}

extension MasterKey.Binding {
  static func anchor(_ name: String) -> Self { Self(owner: "", purpose: [name]) }
}

extension Database {
  var damagedIndex: DatabaseError {
    DatabaseError("\(name) is damaged; stop the service, copy it, and try REINDEX in sqlite3")
  }

  func anchor(_ name: String) throws -> [UInt8]? {
    try query("SELECT box FROM anchor WHERE name = ?", [.text(name)]) { $0.blob(0) }.first
  }

  func setAnchor(_ name: String, to box: [UInt8]) throws {
    try run(
      "INSERT INTO anchor VALUES (?, ?) ON CONFLICT (name) DO UPDATE SET box = excluded.box",
      [.text(name), .blob(box)])
  }

  func removeAnchor(_ name: String) throws { try run("DELETE FROM anchor WHERE name = ?", [.text(name)]) }
}

/// The vault and the audit log, in one database and under one master key.
package final class Store {
  package let vault: Vault
  package let audit: AuditLog
  let sealed: SealedStore
  /// The last record that this connection has dealt with in the present rotation.
  var resealed: Vault.Address?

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
  package func flushToMainFile() throws { try sealed.database.dropHistory() }

  /// Call this before giving up the key of a rotation that failed. If only its flush failed, its commit is
  /// still in the log, and would take effect after a crash unless a later commit has replaced it.
  package func confirmKey() throws {
    try durably {
      guard try sealed.isSealed(under: key) else {
        throw DatabaseError("\(sealed.database.name) is under another key by now; restart the service")
      }
      try sealed.setCheck(for: key)
    }
  }

  /// Goes on under the key that the database is now sealed with. `previous` is that of a rotation under way.
  package func adopt(_ new: MasterKey, previous: MasterKey?) {
    (vault.key, vault.previousKey, audit.key, resealed) = (new, previous, new, nil)
  }
}
