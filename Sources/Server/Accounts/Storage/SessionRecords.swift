import BiodAuthCore
import BiodPosix
import BiodSQL

/// A row of `session`. Each token begins with the id, and is stored as a digest that binds the account.
struct Session {
  enum Ending: String {
    case expired, signedOut, revoked, reused
    /// Expired as far as the server can tell. Its client may know better, and have it restored.
    case unheard
  }

  /// However much a session is used, it ends after this.
  static let longestSeconds: Int64 = 30 * 86400
  /// For one account. A change of password ends them all in one transaction, for which every write waits.
  static let limit = 256

  let id: String
  let account: String
  var device: String
  let method: String
  let started: Timestamp
  var used: Timestamp
  /// In milliseconds, how long before the start the user had proved who they are.
  let proofAge: Int64
  /// Whether it is exempt from time limits, since the account has no other way in.
  let isLasting: Bool
  var ending: Ending?
  /// The access token, and the one before it, which other processes may still be using.
  var access: (digest: [UInt8], until: Timestamp) = ([], .never)
  var previous: (digest: [UInt8], until: Timestamp) = ([], .never)
  /// All of a session's refresh tokens share one secret. By it an old token is told from a guess, with no
  /// need to remember them all. A browser's session has none.
  var family: [UInt8] = []
  var refresh: [UInt8] = []
  var previousRefresh: [UInt8] = []
  /// Random, and new at each refresh. With the previous refresh token it gives the present tokens.
  var seed: [UInt8] = []
  /// Read along with a row that is found by its id, which makes a token check one query.
  var sealedUser: [UInt8] = []

  var proved: Timestamp { Timestamp(milliseconds: started.milliseconds - proofAge) }
}

extension Timestamp {
  fileprivate static let never = Timestamp(milliseconds: 0)
}

extension Records {
  private static let columns = """
    id, account, device, method, started, used, ending, access, access_until, previous, previous_until,
      family, refresh, previous_refresh, proof_age, lasting, seed
    """
  private static let select = "SELECT \(columns), NULL FROM session"
  private static let byID = """
    SELECT \(columns), \(Vault.boxSQL(ownerNamedBy: "account", kind: "account", name: "user"))
    FROM session WHERE id = ?
    """

  func session(_ id: String) throws -> Session? {
    try isID(id) ? database.query(Self.byID, [.text(id)], Self.session).first : nil
  }

  /// Those that are open, and those that have gone unheard and were used after `time`.
  func sessions(of account: String, orUnheardSince time: Timestamp) throws -> [Session] {
    try database.query(
      Self.select + " WHERE account = ? AND (ended = 0 OR ending = 'unheard' AND used > ?)",
      [.text(account), .time(time)], Self.session)
  }

  func openSessions(unusedSince time: Timestamp, limit: Int) throws -> [Session] {
    try database.query(
      Self.select + " WHERE ended = 0 AND lasting = 0 AND used <= ? LIMIT \(limit)", [.time(time)],
      Self.session)
  }

  /// Ends the sessions that have gone longest without use, if one more would be too many.
  func makeRoomForSession(of account: String) throws {
    let (open, id) = (" WHERE account = ? AND ended = 0", Value.text(account))
    let count = try database.query("SELECT count(*) FROM session" + open, [id]) { $0.integer(0) }.first ?? 0
    guard case let surplus = count + 1 - Int64(Session.limit), surplus > 0 else { return }
    let sql = Self.select + open + " ORDER BY used LIMIT ?"
    for session in try database.query(sql, [id, .integer(surplus)], Self.session) {
      try end(session, as: .expired)
    }
  }

  func insert(_ session: Session) throws {
    try database.run(
      "INSERT INTO session VALUES (?, ?, ?, ?, ?, ?, 0, '', ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
      [session.id, session.account, session.device, session.method].map(Value.text) + [
        .time(now), .time(now),
      ] + tokens(session) + [.integer(session.proofAge), .integer(session.isLasting ? 1 : 0)])
  }

  func saveTokens(of session: Session) throws {
    let sql = """
      UPDATE session SET access = ?, access_until = ?, previous = ?, previous_until = ?, family = ?, refresh = ?,
        previous_refresh = ?, seed = ? WHERE id = ?
      """
    try database.run(sql, tokens(session) + [.text(session.id)])
  }

  func rehashSessions(where condition: String, _ values: [Value], by rehash: ([UInt8]) -> [UInt8]) throws {
    for var session in try database.query(Self.select + " WHERE " + condition, values, Self.session) {
      for digest in [\Session.access.digest, \.previous.digest, \.family, \.refresh, \.previousRefresh] {
        session[keyPath: digest] = rehash(session[keyPath: digest])
      }
      try saveTokens(of: session)
    }
  }

  func markLastingSessions(of account: Account) throws {
    let (id, open) = (Value.text(account.id), "account = ? AND ended = 0")
    guard !account.hasNoWayToSignIn else {
      return try database.run("UPDATE session SET lasting = 1 WHERE \(open)", [id])
    }
    // One that has outlived the longest session starts anew, or it would end with this change. Its proof stays as old.
    let start = "CASE WHEN started < ? THEN ? ELSE started END"
    let times = [Value.time(now.adding(seconds: 86400 - Session.longestSeconds)), .time(now)]
    try database.run(
      """
      UPDATE session SET lasting = 0, used = ?, proof_age = proof_age + \(start) - started, started = \(start)
      WHERE \(open) AND lasting = 1
      """, [.time(now)] + times + times + [id])
  }

  func setDevice(_ device: String, of session: Session) throws {
    try database.run("UPDATE session SET device = ? WHERE id = ?", [.text(device), .text(session.id)])
  }

  func noteUse(of id: String, at time: Timestamp) throws {
    try database.run(
      "UPDATE session SET used = ? WHERE id = ? AND used < ?", [.time(time), .text(id), .time(time)])
  }

  func end(_ session: Session, as ending: Session.Ending) throws {
    try database.run(
      "UPDATE session SET ended = ?, ending = ? WHERE id = ?",
      [.time(now), .text(ending.rawValue), .text(session.id)])
    let type: AuditType =
      switch ending {
      case .expired, .unheard: .sessionExpired
      case .signedOut: .signedOut
      case .revoked: .sessionRevoked
      case .reused: .tokenReused
      }
    try audit(type, session.account, device: session.device, "session \(session.id)")
  }

  /// None of them can be restored afterwards.
  func endSessions(of account: String, where isMeant: (Session) -> Bool = { _ in true }) throws {
    for session in try sessions(of: account, orUnheardSince: .never) where isMeant(session) {
      if session.ending == .unheard { try forbidRestoring(session) } else { try end(session, as: .revoked) }
    }
  }

  func forbidRestoring(_ session: Session) throws {
    try database.run("UPDATE session SET ending = 'expired' WHERE id = ?", [.text(session.id)])
  }

  func restore(_ session: Session) throws {
    try database.run(
      "UPDATE session SET ended = 0, ending = '', used = ? WHERE id = ?", [.time(now), .text(session.id)])
    try audit(.sessionRestored, session.account, device: session.device, "session \(session.id)")
  }

  private func tokens(_ session: Session) -> [Value] {
    [
      .blob(session.access.digest), .time(session.access.until), .blob(session.previous.digest),
      .time(session.previous.until), .blob(session.family), .blob(session.refresh),
      .blob(session.previousRefresh), .blob(session.seed),
    ]
  }

  private static func session(_ row: any Row) -> Session {
    let ending = row.text(6)
    return Session(
      id: row.text(0), account: row.text(1), device: row.text(2), method: row.text(3), started: row.time(4),
      used: row.time(5), proofAge: row.time(14).milliseconds, isLasting: row.integer(15) != 0,
      ending: ending.isEmpty ? nil : Session.Ending(rawValue: ending) ?? .revoked,
      access: (row.blob(7), row.time(8)), previous: (row.blob(9), row.time(10)), family: row.blob(11),
      refresh: row.blob(12), previousRefresh: row.blob(13), seed: row.blob(16), sealedUser: row.blob(17))
  }
}
