import BiodSQL
import BiodSodium

/// Records sealed to their owner, kind and name. One that was changed, moved or planted does not open.
package final class Vault {
  package struct Record: Sendable {
    package let name: String
    /// Nil if the record was tampered with.
    package let content: [UInt8]?
  }

  package struct Altered: Error {
    package let owner: Owner
    package let kind: String
    package let name: String

    package init(owner: Owner, kind: String, name: String) {
      self.owner = owner
      self.kind = kind
      self.name = name
    }
  }

  static let ofKind = #""user" = ? AND uid = ? AND kind = ?"#

  var key: MasterKey
  /// While a rotation is under way, the key that some records are still under.
  var previousKey: MasterKey?
  /// False only if no `Sweep` is under way.
  package internal(set) var mayBeSweeping: Bool = false
  let database: any Database
  private let audit: AuditLog

  init(database: any Database, key: MasterKey, audit: AuditLog) {
    self.database = database
    self.key = key
    self.audit = audit
  }

  /// Those whose names start with `prefix`, in order of name, from the first that is after `after`.
  package func records(
    of owner: Owner, kind: String, startingWith prefix: String = "", after: String = "", limit: Int = .max
  ) throws -> [Record] {
    let (order, count) = (" ORDER BY name LIMIT ?", Value.integer(Int64(limit)))
    guard !prefix.isEmpty else {
      return try records(of: owner, kind: kind, "name > ?" + order, [.text(after), count])
    }
    let start = after.utf8.lexicographicallyPrecedes(prefix.utf8) ? (">=", prefix) : (">", after)
    return try records(
      of: owner, kind: kind, "name \(start.0) ? AND name < ?" + order,
      [.text(start.1), .text(prefix + "\u{10ffff}"), count])
  }

  private func records(of owner: Owner, kind: String, _ condition: String, _ values: [Value]) throws
    -> [Record]
  {
    let sql = "SELECT name, box FROM sealed WHERE \(Self.ofKind) AND \(condition)"
    return try database.query(sql, address(owner, kind) + values) { ($0.text(0), $0.blob(1)) }
      .map { name, box in Record(name: name, content: open(box, owner, kind, name, with: MasterKey.open)) }
  }

  package func record(of owner: Owner, kind: String, name: String) throws -> Record? {
    try box(owner, kind, name).map {
      Record(name: name, content: open($0, owner, kind, name, with: MasterKey.open))
    }
  }

  /// For a caller that answers tampering itself: it is thrown, and not audited. Nil if there is no record.
  package func content(of owner: Owner, kind: String, name: String) throws -> [UInt8]? {
    try box(owner, kind, name).map { try content(in: $0, of: owner, kind: kind, name: name) }
  }

  /// SQL for the box of the owner whom `column` names, so that another table's query can bring it along.
  package static func boxSQL(ownerNamedBy column: String, kind: String, name: String) -> String {
    #"(SELECT box FROM sealed WHERE "user" = \#(column) AND uid = '' AND kind = '\#(kind)' AND name = '\#(name)')"#
  }

  package func content(in box: [UInt8], of owner: Owner, kind: String, name: String) throws -> [UInt8] {
    let binding = binding(owner, kind, name)
    guard let content = withEitherKey({ $0.open(box, binding) }) else {
      throw Altered(owner: owner, kind: kind, name: name)
    }
    return content
  }

  /// Opens a private key straight into guarded memory. Nil if it is missing or was tampered with.
  package func signingKey(of owner: Owner, kind: String, name: String) throws -> SigningKey? {
    try box(owner, kind, name).flatMap { open($0, owner, kind, name, with: MasterKey.openSigningKey) }
  }

  package func has(_ owner: Owner, kind: String, name: String) throws -> Bool {
    try size(owner, kind: kind, name: name) != nil
  }

  /// In bytes, sealed. Nil if there is no such record.
  package func size(_ owner: Owner, kind: String, name: String) throws -> Int? {
    let sql = "SELECT length(box) FROM sealed WHERE \(Self.ofKind) AND name = ?"
    return try database.query(sql, address(owner, kind, name)) { Int($0.integer(0)) }.first
  }

  /// How many records of this kind there are, and their sealed size together.
  package func total(of owner: Owner, kind: String) throws -> (count: Int, bytes: Int) {
    let sql = "SELECT count(*), sum(length(box)) FROM sealed WHERE \(Self.ofKind)"
    return try database.query(sql, address(owner, kind)) { (Int($0.integer(0)), Int($0.integer(1))) }.first
      ?? (0, 0)
  }

  package func names(of owner: Owner, kind: String) throws -> [String] {
    try requireSwept(owner, kind: kind)
    return try SealedStore(database).names(of: owner, kind: kind)
  }

  /// `next` is for a record that is made as a rotation begins, and that the old key must never open.
  package func put(
    _ content: [UInt8], for owner: Owner, kind: String, name: String, under next: MasterKey? = nil
  ) throws {
    try put(box: (next ?? key).seal(content, binding(owner, kind, name)), at: address(owner, kind, name))
  }

  package func put(_ signingKey: SigningKey, for owner: Owner, kind: String, name: String) throws {
    try put(box: key.seal(signingKey, binding(owner, kind, name)), at: address(owner, kind, name))
  }

  package func remove(for owner: Owner, kind: String, name: String) throws {
    try database.run("DELETE FROM sealed WHERE \(Self.ofKind) AND name = ?", address(owner, kind, name))
  }

  func put(box: [UInt8], at address: [Value]) throws {
    let sql = """
      INSERT INTO sealed VALUES (?, ?, ?, ?, ?)
      ON CONFLICT ("user", uid, kind, name) DO UPDATE SET box = excluded.box
      """
    try database.run(sql, address + [.blob(box)])
  }

  func box(_ owner: Owner, _ kind: String, _ name: String) throws -> [UInt8]? {
    try box(at: address(owner, kind, name))
  }

  func box(at address: [Value]) throws -> [UInt8]? {
    let sql = "SELECT box FROM sealed WHERE \(Self.ofKind) AND name = ?"
    return try database.query(sql, address) { $0.blob(0) }.first
  }

  func withEitherKey<Content>(_ open: (MasterKey) -> Content?) -> Content? {
    open(key) ?? previousKey.flatMap(open)
  }

  private func open<Content>(
    _ box: [UInt8], _ owner: Owner, _ kind: String, _ name: String,
    with open: (MasterKey) -> ([UInt8], MasterKey.Binding) -> Content?
  ) -> Content? {
    let content = withEitherKey { open($0)(box, binding(owner, kind, name)) }
    if content == nil { audit.note(.tampering, user: owner.name, detail: "\(kind) \(name.prefix(100))") }
    return content
  }

  func binding(_ owner: Owner, _ kind: String, _ name: String) -> MasterKey.Binding {
    MasterKey.Binding(owner: owner.id, purpose: ["record", kind, name])
  }

  /// Every use of a record goes through this, so none sees a change that is half swept.
  private func address(_ owner: Owner, _ kind: String, _ name: String...) throws -> [Value] {
    try requireSwept(owner, kind: kind)
    return owner.columns + ([kind] + name).map(Value.text)
  }
}

extension Owner {
  var columns: [Value] { [.text(name), .text(uidText)] }
}
