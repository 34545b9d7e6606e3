import BiodPosix

/// When the last backup was made, and what has been stored since.
///
/// A mark is a record, named for its time, that is stored just before the store is copied. SQLite numbers a new row
/// after every other, so the rows with a higher number than the mark's are those that the backup lacks.
package struct BackupMarks {
  private static let kind = "backup"

  private let vault: Vault

  package init(_ store: Store) { vault = store.vault }

  /// It counts for nothing until it is confirmed.
  package func begin(at time: Timestamp) throws {
    try vault.remove(for: .store, kind: Self.kind, name: String(time.milliseconds))
    try vault.put([], for: .store, kind: Self.kind, name: String(time.milliseconds))
  }

  /// That backup is safely stored. Call this in a transaction.
  package func confirm(_ time: Timestamp) throws {
    let (name, all) = (String(time.milliseconds), try marks())
    guard let index = all.firstIndex(where: { $0.name == name }) else { return }
    try vault.put([1], for: .store, kind: Self.kind, name: name)
    for earlier in all[..<index] { try vault.remove(for: .store, kind: Self.kind, name: earlier.name) }
  }

  /// For a store that has just come out of a backup. Its log has the time, whichever version made it.
  package func confirmAll() throws {
    let sql = "SELECT time FROM audit WHERE type = ? ORDER BY id DESC LIMIT 1"
    let times = try vault.database.query(sql, [.text(AuditType.backupSaved.rawValue)]) { $0.integer(0) }
    for time in times.map(Timestamp.init) {
      try begin(at: time)
      try confirm(time)
    }
  }

  /// Nil if there has been none.
  package func lastTime() throws -> Timestamp? { try last().flatMap { Int64($0.name) }.map(Timestamp.init) }

  /// How many of these records the last backup lacks, but for those called `except`. A nil `owner` is everyone.
  package func countUnsaved(of owner: Owner?, kind: String, except: String = "") throws -> Int {
    let which = owner == nil ? "kind = ?" : Vault.ofKind
    let sql = "SELECT count(*) FROM sealed WHERE \(which) AND name <> ? AND +rowid > ?"
    let values = try (owner?.columns ?? []) + [.text(kind), .text(except), .integer(last()?.row ?? 0)]
    return try vault.database.query(sql, values) { Int($0.integer(0)) }.first ?? 0
  }

  private func last() throws -> (row: Int64, name: String)? {
    try marks().first { try vault.record(of: .store, kind: Self.kind, name: $0.name)?.content == [1] }
  }

  /// Oldest first.
  private func marks() throws -> [(row: Int64, name: String)] {
    let sql = "SELECT rowid, name FROM sealed WHERE \(Vault.ofKind) ORDER BY +rowid"
    return try vault.database.query(sql, Owner.store.columns + [.text(Self.kind)]) {
      ($0.integer(0), $0.text(1))
    }
  }
}
