import BiodAuthCore
import BiodBase64
import BiodPosix
import BiodSQL
import BiodSodium

/// Something that a random token can be traded for once: a mailed link, or a step of a provider's sign-in.
private struct Ticket<Content: Codable>: Codable {
  let content: Content
  let expires: Int64
}

extension Records {
  /// Returns the token. An earlier ticket with the same one is replaced.
  @discardableResult
  func issue(_ content: some Codable, as kind: String, for seconds: Int64, token: String = randomText())
    throws -> String
  {
    let (name, expires) = (name(of: token, kind), now.adding(seconds: seconds))
    try save(Ticket(content: content, expires: expires.milliseconds), "ticket", name, of: .server)
    try database.run(
      "INSERT INTO ticket VALUES (?, ?) ON CONFLICT (name) DO UPDATE SET expires = excluded.expires",
      [.text(name), .time(expires)])
    return token
  }

  /// Nil if the token is spent, late, or was never issued as this kind. Call this in a write.
  func ticket<Content: Codable>(_ token: String, as kind: String, spending: Bool) throws -> Content? {
    let name = name(of: token, kind)
    guard let ticket: Ticket<Content> = try loadOrReport("ticket", name), now.milliseconds < ticket.expires
    else {
      return nil
    }
    if spending { try removeTicket(named: name) }
    return ticket.content
  }

  /// Nil if there is no such ticket, or it is late.
  func expiry(of token: String, as kind: String) throws -> Timestamp? {
    let sql = "SELECT expires FROM ticket WHERE name = ? AND expires > ?"
    return try database.query(sql, [.text(name(of: token, kind)), .time(now)]) { $0.time(0) }.first
  }

  /// The contents of every ticket that has this shape. It reads them all. Call this in a write.
  func tickets<Content: Codable>(holding: Content.Type) throws -> [Content] {
    try vault.records(of: .server, kind: "ticket").compactMap(\.content).compactMap {
      (try? decode($0) as Ticket<Content>)?.content
    }
  }

  func spend(_ token: String, as kind: String) throws { try removeTicket(named: name(of: token, kind)) }

  func removeTicket(named name: String) throws {
    try vault.remove(for: .server, kind: "ticket", name: name)
    try database.run("DELETE FROM ticket WHERE name = ?", [.text(name)])
  }

  func renameTickets(by rehash: ([UInt8]) -> [UInt8]) throws {
    for old in try database.query("SELECT name FROM ticket", { $0.text(0) }) {
      // One that was altered is audited, and left to expire.
      guard let digest = Base64.url.decode(old),
        let content = try vault.record(of: .server, kind: "ticket", name: old)?.content
      else { continue }
      let new = Base64.url.encode(rehash(digest))
      try vault.put(content, for: .server, kind: "ticket", name: new)
      try vault.remove(for: .server, kind: "ticket", name: old)
      try database.run("UPDATE ticket SET name = ? WHERE name = ?", [.text(new), .text(old)])
    }
  }

  private func name(of token: String, _ kind: String) -> String {
    Base64.url.encode(digest("ticket", kind, token))
  }
}

/// Challenges wait in the database, so that any instance can take the answer.
extension Records: ChallengeBook {
  func add(_ nonce: String, for device: String, until expiry: Timestamp, now: Timestamp) throws {
    try database.run(
      "INSERT INTO challenge VALUES (?, ?, ?)",
      [.blob(digest("challenge", nonce, device)), .text(device), .time(expiry)])
  }

  func take(_ nonce: String, of device: String) throws -> Timestamp? {
    let sql = "DELETE FROM challenge WHERE nonce = ? RETURNING expires"
    return try database.query(sql, [.blob(digest("challenge", nonce, device))]) { $0.time(0) }.first
  }
}
