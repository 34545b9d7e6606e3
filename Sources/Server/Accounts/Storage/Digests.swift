import BiodAuthCore
import BiodPosix
import BiodSQL
import BiodSodium

// Digests stand for tokens and emails in the database. Without the master key nobody can make one, or test a
// guess against it.
//
// The server no longer has the tokens, so a rotation cannot make their digests afresh. It adds a key instead, and
// hashes every stored digest once more under that. A digest is thus a keyed hash under each key in turn.
//
// Short-lived digests are hashed again as the key is added. An account's own, which are those of its handles and
// sessions, follow a few accounts at a time, in order of id.
extension Records {
  private static let keySize = 32
  private static let batch = 16

  /// The first part says what it is for. For what belongs to no account.
  func digest(_ parts: String...) -> [UInt8] { digest(parts, under: digestKeys[...]) }

  /// What to store for an account, or in a write to compare with what it has stored.
  func digest(_ parts: [String], of account: String) throws -> [UInt8] {
    let isBehind =
      try isRotating && lastRehashed().map { $0.utf8.lexicographicallyPrecedes(account.utf8) } == true
    return digest(parts, under: digestKeys.dropLast(isBehind ? 1 : 0))
  }

  /// What any account may have stored. During a rotation there are two.
  func possibleDigests(_ parts: [String]) -> [[UInt8]] {
    (0...(isRotating ? 1 : 0)).map { digest(parts, under: digestKeys.dropLast($0)) }
  }

  private func digest(_ parts: [String], under keys: ArraySlice<[UInt8]>) -> [UInt8] {
    var bytes: [UInt8] = []
    for part in parts {
      bytes += String(part.utf8.count).utf8
      bytes.append(0)
      bytes += part.utf8
    }
    return keys.reduce(bytes, keyedHash)
  }

  static func createDigestKey(in vault: Vault) throws { try save([randomBytes(keySize)], in: vault) }

  /// Nil if they are lost.
  static func digestKeys(in vault: Vault) -> [[UInt8]]? {
    guard let all = try? vault.content(of: .server, kind: "index", name: "key") else { return nil }
    return stride(from: 0, to: all.count, by: keySize).map { Array(all[$0...].prefix(keySize)) }
  }

  /// Call this as a rotation to `next` begins, and make no digest after it.
  func addDigestKey(under next: MasterKey) throws {
    let key = randomBytes(Self.keySize)
    try Self.save(digestKeys + [key], in: vault, under: next)
    try save("", "index", "rehashed", of: .server)
    let rehash = Self.rehashing(under: key)
    try replace("digest", in: "attempt", where: "1 = 1", [], by: rehash)
    try replace("nonce", in: "challenge", where: "1 = 1", [], by: rehash)
    try renameTickets(by: rehash)
  }

  /// False if there were none left. Call this in a write, during a rotation.
  func rehashSomeAccounts() throws -> Bool {
    guard let after = try lastRehashed(), let key = digestKeys.last else { return false }
    guard let last = try accountIDs(after: after, limit: Self.batch).last else {
      try vault.remove(for: .server, kind: "index", name: "rehashed")
      return true
    }
    let (accounts, range) = ("account > ? AND account <= ?", [Value.text(after), .text(last)])
    try replace("digest", in: "handle", where: accounts, range, by: Self.rehashing(under: key))
    try rehashSessions(where: accounts, range, by: Self.rehashing(under: key))
    try save(last, "index", "rehashed", of: .server)
    return true
  }

  /// The id of the last account whose digests are under the newest key. Nil if they all are.
  private func lastRehashed() throws -> String? { try load("index", "rehashed", of: .server) }

  private static func rehashing(under key: [UInt8]) -> ([UInt8]) -> [UInt8] {
    { $0.isEmpty ? $0 : keyedHash($0, key: key) }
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

  private static func save(_ keys: [[UInt8]], in vault: Vault, under next: MasterKey? = nil) throws {
    try vault.put(Array(keys.joined()), for: .server, kind: "index", name: "key", under: next)
  }
}
