import BiodAuthCore
import BiodPosix
import BiodSQL
import BiodSodium

// The audit log. An account's details are sealed twice: under a key of that account's own, and then as every
// entry is. The chain needs only the outer seal, so deleting the account's key erases them and breaks nothing.
extension Records {
  /// Begins a detail that is under its account's key. No UTF-8 has this byte.
  private static let sealedMark: UInt8 = 0xff

  /// With no `device`, it is the one that the request comes from.
  func audit(_ type: AuditType, _ account: String?, device: String? = nil, _ detail: String = "") throws {
    let text = Array(requester.describe(detail).utf8)
    let device = try device ?? account.map(actingDevice) ?? ""
    try log.record(
      type, user: account ?? "", device: device, content: try account.map { try seal(text, for: $0) } ?? text)
  }

  /// That of the request's session, or else the one that the client names if the account has it. Empty if none.
  func actingDevice(of account: String) throws -> String {
    if let session = progress.session, session.account == account { return session.device }
    return try namedDevice(of: account)
  }

  func namedDevice(of account: String) throws -> String {
    guard let named = requester.device, try accountID(by: .device(named)) == account else { return "" }
    return named
  }

  /// For what anyone can cause without end. Only the first `burst` of each type for each account in ten
  /// minutes get an entry of their own.
  func auditSparingly(
    _ type: AuditType, _ account: String?, device: String? = nil, _ detail: String, burst: Int = 100
  ) throws {
    guard let suffix = log.admit(type, user: account ?? "", burst: burst) else { return }
    try audit(type, account, device: device, detail + suffix)
  }

  /// Audits a refusal, for the caller to throw.
  func refusing(
    _ problem: Problem, as type: AuditType, _ account: String?, device: String? = nil, _ detail: String
  ) throws -> Recorded {
    try auditSparingly(type, account, device: device, detail)
    return Recorded(problem: problem)
  }

  /// The events with their details in plain text.
  func unsealed(_ events: [AuditEvent]) throws -> [AuditEvent] {
    var keys: [String: [UInt8]?] = [:]
    return try events.map { event in
      guard let content = event.content, content.first == Self.sealedMark else { return event }
      let key = try keys[event.user] ?? auditKey(of: event.user)
      keys[event.user] = key
      var event = event
      event.content = key.map { SecretBox.open(Array(content.dropFirst()), key: $0) } ?? Array("erased".utf8)
      return event
    }
  }

  func createAuditKey(of account: String) throws {
    try vault.put(SecretBox.newKey(), for: Owner(account: account), kind: "audit", name: "key")
  }

  /// Nil if it is gone, and empty if it was altered.
  func auditKey(of account: String) throws -> [UInt8]? {
    do { return try vault.content(of: Owner(account: account), kind: "audit", name: "key") } catch is Vault
      .Altered
    {
      return []
    }
  }

  /// An account that has signed in, and whose key is gone or altered though it was not deleted.
  func accountWithLostAuditKey() throws -> String? {
    let sql = """
      SELECT DISTINCT "user" FROM audit WHERE "user" > ? AND type = 'login_succeeded' ORDER BY "user" LIMIT 500
      """
    var after = ""
    while case let page = try database.query(sql, [.text(after)], { $0.text(0) }), let last = page.last {
      for account in page where try auditKey(of: account)?.isEmpty != false {
        var deletion = AuditQuery()
        (deletion.user, deletion.type) = (account, .accountDeleted)
        if try log.page(deletion).isEmpty { return account }
      }
      after = last
    }
    return nil
  }

  /// With no key, nothing is kept, since nothing could erase it.
  func seal(_ detail: [UInt8], for account: String) throws -> [UInt8] {
    guard detail.first != Self.sealedMark else { return detail }
    return try auditKey(of: account).flatMap { SecretBox.seal(detail, key: $0) }.map {
      [Self.sealedMark] + $0
    }
      ?? []
  }
}
