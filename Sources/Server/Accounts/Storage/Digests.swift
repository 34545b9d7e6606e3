import BiodAuthCore
import BiodPosix
import BiodSQL
import BiodSodium

// Digests stand for tokens and emails in the database. Without the master key nobody can make one, or test a
// guess against it.
//
// The server no longer has the tokens, so a rotation cannot make their digests afresh. It adds a key instead, and
// hashes every stored digest once more under that. A digest is thus a keyed hash under each key in turn.
extension Records {
  private static let keySize = 32
  private static let batch = 500

  /// The first part says what it is for.
  func digest(_ parts: String...) -> [UInt8] {
    var bytes: [UInt8] = []
    for part in parts {
      bytes += String(part.utf8.count).utf8
      bytes.append(0)
      bytes += part.utf8
    }
    return digestKeys.reduce(bytes, keyedHash)
  }

  static func createDigestKey(in vault: Vault) throws { try save([randomBytes(keySize)], in: vault) }

  /// Nil if they are lost.
  static func digestKeys(in vault: Vault) -> [[UInt8]]? {
    guard let all = try? vault.content(of: .server, kind: "index", name: "key") else { return nil }
    return stride(from: 0, to: all.count, by: keySize).map { Array(all[$0...].prefix(keySize)) }
  }

  /// Call this within a rotation, and make no digest after it.
  func addDigestKey() throws {
    let key = randomBytes(Self.keySize)
    try Self.save(digestKeys + [key], in: vault)
    let rehash = { (digest: [UInt8]) in digest.isEmpty ? digest : keyedHash(digest, key: key) }
    var after = ""
    let sql = "SELECT id FROM account WHERE id > ? ORDER BY id LIMIT \(Self.batch)"
    while let last = try database.query(sql, [.text(after)], { $0.text(0) }).last {
      let (accounts, range) = ("account > ? AND account <= ?", [Value.text(after), .text(last)])
      try replace("digest", in: "handle", where: accounts, range, by: rehash)
      try rehashSessions(where: accounts, range, by: rehash)
      after = last
    }
    try replace("digest", in: "attempt", where: "1 = 1", [], by: rehash)
    try replace("nonce", in: "challenge", where: "1 = 1", [], by: rehash)
    try renameTickets(by: rehash)
  }

  private func replace(
    _ column: String, in table: String, where condition: String, _ values: [Value],
    by rehash: ([UInt8]) -> [UInt8]
  ) throws {
    for old in try database.query("SELECT \(column) FROM \(table) WHERE \(condition)", values, { $0.blob(0) })
    {
      try database.run(
        "UPDATE \(table) SET \(column) = ? WHERE \(column) = ?", [.blob(rehash(old)), .blob(old)])
    }
  }

  private static func save(_ keys: [[UInt8]], in vault: Vault) throws {
    try vault.put(Array(keys.joined()), for: .server, kind: "index", name: "key")
  }
}
