import SQLite
import Sodium

/// Whose a record is: a name together with its uid, so that a new account under an old name, or an old
/// uid under a new name, inherits nothing.
package struct Owner: Hashable, Sendable {
  package let name: String
  /// Nil for a name that the user database does not have.
  package let uid: UInt32?

  package init(name: String, uid: UInt32?) {
    self.name = name
    self.uid = uid
  }

  fileprivate var uidText: String { uid.map { String($0) } ?? "" }

  package var id: String { "\(uidText):\(name)" }
}

/// Records sealed to their owner, kind and name. One that was changed, moved or planted does not open.
package final class Vault {
  package struct Record: Sendable {
    package let name: String
    /// Nil if the record was tampered with.
    package let content: [UInt8]?
  }

  private let database: Database
  private let key: MasterKey
  private let audit: AuditLog

  init(database: Database, key: MasterKey, audit: AuditLog) {
    self.database = database
    self.key = key
    self.audit = audit
  }

  /// Whether any owner by this name has a record.
  package func knows(user: String) throws -> Bool {
    try !database.query("SELECT 1 FROM sealed WHERE user = ? LIMIT 1", [.text(user)]) { _ in }.isEmpty
  }

  package func records(of owner: Owner, kind: String) throws -> [Record] {
    let sql = "SELECT name, box FROM sealed WHERE user = ? AND uid = ? AND kind = ? ORDER BY name"
    return try database.query(sql, [.text(owner.name), .text(owner.uidText), .text(kind)]) {
      ($0.text(0), $0.blob(1))
    }
    .map { name, box in open(box, owner, kind, name) }
  }

  package func record(of owner: Owner, kind: String, name: String) throws -> Record? {
    let sql = "SELECT box FROM sealed WHERE user = ? AND uid = ? AND kind = ? AND name = ?"
    return try database.query(sql, address(owner, kind, name)) { $0.blob(0) }.first.map {
      open($0, owner, kind, name)
    }
  }

  package func put(_ content: [UInt8], for owner: Owner, kind: String, name: String) throws {
    let box = key.seal(content, binding(owner, kind, name))
    try database.run("REPLACE INTO sealed VALUES (?, ?, ?, ?, ?)", address(owner, kind, name) + [.blob(box)])
  }

  package func remove(for owner: Owner, kind: String, name: String) throws {
    try database.run(
      "DELETE FROM sealed WHERE user = ? AND uid = ? AND kind = ? AND name = ?", address(owner, kind, name))
  }

  /// Every owner that has a record, past accounts included.
  package func owners() throws -> [Owner] {
    try database.query("SELECT DISTINCT user, uid FROM sealed") {
      Owner(name: $0.text(0), uid: UInt32($0.text(1)))
    }
  }

  /// Removes the records of every owner by this name.
  package func forget(user: String) throws {
    try database.run("DELETE FROM sealed WHERE user = ?", [.text(user)])
  }

  /// Seals a private key by itself, so that the record that holds it can be read without exposing it.
  package func wrap(_ signingKey: SigningKey, for owner: Owner, name: String) -> [UInt8] {
    key.seal(signingKey, binding(owner, "private key", name))
  }

  package func unwrap(_ box: [UInt8], for owner: Owner, name: String) -> SigningKey? {
    key.openSigningKey(box, binding(owner, "private key", name))
  }

  private func open(_ box: [UInt8], _ owner: Owner, _ kind: String, _ name: String) -> Record {
    let content = key.open(box, binding(owner, kind, name))
    if content == nil { audit.note(.tampering, user: owner.name, detail: "\(kind) \(name.prefix(100))") }
    return Record(name: name, content: content)
  }

  private func binding(_ owner: Owner, _ kind: String, _ name: String) -> MasterKey.Binding {
    MasterKey.Binding(owner: owner.id, purpose: ["record", kind, name])
  }

  private func address(_ owner: Owner, _ kind: String, _ name: String) -> [Value] {
    [.text(owner.name), .text(owner.uidText), .text(kind), .text(name)]
  }
}
