import BiodAccountProtocol
import BiodAuthCore
import BiodPosix
import BiodSQL
import FoundationEssentials

/// The database as one requester has it for one read or one transaction. Each file beside this adds a table.
struct Records {
  final class Progress {
    /// The session in which all this is done, once its token has been checked.
    var session: (account: String, device: String)?
    var hasPosted = false
  }

  let progress = Progress()
  let requester: Requester
  let now: Timestamp
  private let connection: StoreConnection

  init(_ connection: StoreConnection, for requester: Requester, at now: Timestamp) {
    (self.connection, self.requester, self.now) = (connection, requester, now)
  }

  var database: any Database { connection.database }
  var vault: Vault { connection.store.vault }
  var log: AuditLog { connection.store.audit }
  var digestKeys: [[UInt8]] { connection.keys.digests }
  var isRotating: Bool { connection.keys.previous != nil }

  func load<Content: Decodable>(_ kind: String, _ name: String, of owner: Owner) throws -> Content? {
    try vault.content(of: owner, kind: kind, name: name).map(decode)
  }

  func decode<Content: Decodable>(_ json: [UInt8]) throws -> Content {
    try JSONDecoder().decode(Content.self, from: Data(json))
  }

  func save(_ content: some Encodable, _ kind: String, _ name: String, of owner: Owner) throws {
    try vault.put(Array(JSONEncoder().encode(content)), for: owner, kind: kind, name: name)
  }

  /// One of the server's own short-lived records. If it was altered, that is audited and it is as if gone.
  /// Call this in a write.
  func loadOrReport<Content: Decodable>(_ kind: String, _ name: String) throws -> Content? {
    do { return try load(kind, name, of: .server) } catch is Vault.Altered {
      try auditSparingly(.tampering, nil, kind)
      return nil
    }
  }

  func raiseAlarm(_ altered: Vault.Altered) throws {
    try auditSparingly(.tampering, altered.owner.name, "\(altered.kind) \(altered.name)", burst: 1)
    try lock(altered.owner.name, because: "a record was altered")
  }
}

/// For an account, a device or a session.
func newID() -> String { UUID().uuidString.lowercased() }

/// Whether text from outside can be given to the database as an id.
func isID(_ text: String) -> Bool {
  text.utf8.count == 36 && text.utf8.allSatisfy { (0x2d..<0x7f).contains($0) }
}

extension Value {
  static func time(_ time: Timestamp) -> Value { .integer(time.milliseconds) }
}

extension Row {
  /// Clamped, so that no sum with a damaged row's time overflows.
  func time(_ column: Int32) -> Timestamp { Timestamp(milliseconds: max(0, min(integer(column), 1 << 50))) }
}
