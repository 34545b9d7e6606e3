import BiodAuthCore
import BiodPosix
import BiodSQL

// The parts of the steps to formats 3 and 4 that take the master key. A new database takes them too.
extension Records {
  private static let format4 = "format 4"

  /// Even if the record that says so was altered: a step must not be taken twice, nor keep the server down.
  func isUpgraded() throws -> Bool { try vault.has(.server, kind: "index", name: Self.format4) }

  /// A record from before format 4 does not say which provider made its account, so that is judged by where its
  /// email came from. Its time to return there starts at the upgrade.
  func noteMaker(of account: inout Account) throws {
    let credentials = account.credentials
    guard credentials.knowsMaker == nil else { return }
    account.credentials.knowsMaker = true
    let company = credentials.identities.first { !["google", "apple"].contains($0.provider) }
    guard let identity = company ?? credentials.identities.first,
      !(credentials.isEmailTyped ?? account.user.hasPassword)
    else { return }
    var upgraded: Int64?
    do { upgraded = try load("index", Self.format4, of: .server) } catch is Vault.Altered {}
    let isPersonal = company == nil && (identity.provider == "apple" || account.mailbox?.isGmail == true)
    account.credentials.maker = Maker(identity: identity, isPersonal: isPersonal, returned: upgraded ?? 0)
  }

  /// When the step to format 3 was taken. Older audit entries are kept as if they had been made then. Call this in a write.
  func upgradeTime() throws -> Timestamp? {
    try (loadOrReport("index", "upgraded") as Int64?).map(Timestamp.init(milliseconds:))
  }

  /// Call this in a write.
  func upgrade() throws {
    guard try !isUpgraded() else { return }
    if try !vault.has(.server, kind: "index", name: "upgraded") { try upgradeToFormat3() }
    try save(now.milliseconds, "index", Self.format4, of: .server)
  }

  private func upgradeToFormat3() throws {
    var after = ""
    while case let page = try accountIDs(after: after), let last = page.last {
      for id in page {
        if try auditKey(of: id) == nil { try createAuditKey(of: id) }
        do {
          if try user(id)?.guest == true, let guest = try account(id) { try markLastingSessions(of: guest) }
        } catch is Vault.Altered {}  // Its next use reports that.
      }
      after = last
    }
    try log.rewrite { event in
      guard isID(event.user), let content = event.content else { return event.content ?? [] }
      // An account that was deleted before gets a key too, so that the upgrade loses nothing.
      if try auditKey(of: event.user) == nil { try createAuditKey(of: event.user) }
      return try seal(content, for: event.user)
    }
    try save(now.milliseconds, "index", "upgraded", of: .server)
  }
}
