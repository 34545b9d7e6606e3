import BiodSQL

/// The names that `/etc/passwd` had when the daemon last read it. They need not be UTF-8.
package struct SeenAccounts {
  private let database: any Database

  package init(_ store: Store) { database = store.sealed.database }

  package func all() throws -> Set<[UInt8]> {
    Set(try database.query("SELECT name FROM local_account") { $0.blob(0) })
  }

  package func add(_ names: Set<[UInt8]>) throws {
    try run("INSERT OR IGNORE INTO local_account VALUES (?)", names)
  }

  package func remove(_ names: Set<[UInt8]>) throws {
    try run("DELETE FROM local_account WHERE name = ?", names)
  }

  package func removeAll() throws { try database.run("DELETE FROM local_account") }

  private func run(_ sql: String, _ names: Set<[UInt8]>) throws {
    guard !names.isEmpty else { return }
    try database.transaction(durable: true) { for name in names { try database.run(sql, [.rawText(name)]) } }
  }
}
