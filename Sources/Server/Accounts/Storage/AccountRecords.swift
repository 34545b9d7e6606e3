import BiodAccountProtocol
import BiodAuthCore
import BiodPosix
import BiodSQL

/// An account, as it is sealed in two records: what its clients may see, and what only the server does.
struct Account {
  struct DeviceKey: Codable {
    let device: Device
    let key: String
  }

  struct Credentials: Codable {
    var passwordHash: String?
    var devices: [DeviceKey] = []
    var passkeys: [StoredPasskey]?
    var identities: [Identity.Name] = []
    /// The last identity at each issuer that is no longer connected.
    var formerIdentities: [Identity.Name]?
    /// Whether the email is known to be only what someone typed, here or at a provider. Some providers do not say.
    var isEmailTyped: Bool?
    /// The address that the last request to change the email named.
    var pendingEmail: String?
    /// A mailed link works only while this is as it was when the link was made.
    var epoch = 0
    /// Nil unless a provider made the account.
    var maker: Maker?
    /// Nil in a record from before format 4, which does not say.
    var knowsMaker: Bool? = true
    /// The changes of email that can still be undone, oldest first.
    var emailChanges: [EmailChange]?
    /// The id of the last audit entry that may be of an earlier holder, and so is not shown to this one.
    var historyStart: Int64?
    /// How often the operator has unlocked it. Each time, every known client gets new tries.
    var unlocks: Int?
  }

  var user: User
  var credentials = Credentials()
  var isLocked = false

  var id: String { user.id }
  var mailbox: Mailbox? { user.email.flatMap(Mailbox.init) }
  var devices: [Device] { credentials.devices.map(\.device) }
  var passkeys: [Passkey] { storedPasskeys.map(\.passkey) }

  var storedPasskeys: [StoredPasskey] {
    get { credentials.passkeys ?? [] }
    set { credentials.passkeys = newValue }
  }

  /// A guest with no device, whose session is all that they have.
  var hasNoWayToSignIn: Bool { user.guest && credentials.devices.isEmpty && storedPasskeys.isEmpty }

  /// Whether the account has, or last had, someone else at this identity's issuer.
  func knowsAnother(than name: Identity.Name) -> Bool {
    (credentials.identities + (credentials.formerIdentities ?? [])).contains {
      $0.issuer == name.issuer && $0 != name
    }
  }

  /// One for each issuer, so that what the account page shows is all there is.
  mutating func connect(_ name: Identity.Name) {
    credentials.formerIdentities?.removeAll { $0.issuer == name.issuer }
    credentials.identities = credentials.identities.filter { $0.issuer != name.issuer } + [name]
  }

  mutating func disconnect(where isMeant: (Identity.Name) -> Bool) {
    credentials.formerIdentities =
      (credentials.formerIdentities ?? []) + credentials.identities.filter(isMeant)
    credentials.identities.removeAll(where: isMeant)
  }

  /// An intruder may have added any provider but the one that made the account.
  mutating func disconnectAddedProviders() {
    let maker = credentials.maker?.identity
    disconnect { $0 != maker }
  }

  /// Everything by which the account can be found.
  var handles: [Handle] {
    let keys: [Handle] = devices.map { .device($0.id) } + storedPasskeys.map { .passkey($0.credential) }
    return (mailbox.map { [.email($0)] } ?? []) + keys + credentials.identities.map(Handle.identity)
  }
}

enum Handle: Equatable {
  case email(Mailbox)
  case device(String)
  case passkey(String)
  case identity(Identity.Name)
}

extension Records {
  private static let accountByID = """
    SELECT locked, \(Vault.boxSQL(ownerNamedBy: "account.id", kind: "account", name: "user")),
      \(Vault.boxSQL(ownerNamedBy: "account.id", kind: "account", name: "credentials")) FROM account WHERE id = ?
    """

  /// The sealed `User`, as the JSON that it is kept in.
  func userJSON(of session: Session) throws -> [UInt8] {
    try vault.content(
      in: session.sealedUser, of: Owner(account: session.account), kind: "account", name: "user")
  }

  func user(of session: Session) throws -> User { try dated(decode(userJSON(of: session))) }

  func user(_ id: String) throws -> User? { try load("account", "user", of: Owner(account: id)).map(dated) }

  /// A record from an earlier version has no dates until it is saved again.
  private func dated(_ user: User) throws -> User {
    guard user.created == nil else { return user }
    var user = user
    let id = [Value.text(user.id)]
    let last =
      #"SELECT time FROM audit WHERE "user" = ? AND type = 'login_succeeded' ORDER BY time DESC LIMIT 1"#
    user.created = try database.query("SELECT created FROM account WHERE id = ?", id) { $0.time(0).universal }
      .first
    user.lastSignIn = try database.query(last, id) { $0.time(0).universal }.first
    return user
  }

  func noteSignIn(of user: inout User) throws {
    user.lastSignIn = now.universal
    try save(user, "account", "user", of: Owner(account: user.id))
  }

  func account(_ id: String) throws -> Account? {
    guard isID(id),
      let row = try database.query(
        Self.accountByID, [.text(id)],
        { (isLocked: $0.integer(0) != 0, user: $0.blob(1), credentials: $0.blob(2)) }
      ).first
    else { return nil }
    // A record that is missing counts as altered.
    func open<Content: Decodable>(_ box: [UInt8], _ name: String) throws -> Content {
      try decode(vault.content(in: box, of: Owner(account: id), kind: "account", name: name))
    }
    var account = try Account(
      user: dated(open(row.user, "user")), credentials: open(row.credentials, "credentials"),
      isLocked: row.isLocked)
    try noteMaker(of: &account)
    return account
  }

  func account(of session: Session) throws -> Account {
    guard let account = try account(session.account), !account.isLocked else { throw Problem.signInRequired }
    return account
  }

  func accountIDs(after: String, limit: Int = 500) throws -> [String] {
    try database.query("SELECT id FROM account WHERE id > ? ORDER BY id LIMIT \(limit)", [.text(after)]) {
      $0.text(0)
    }
  }

  func accountID(by handle: Handle) throws -> String? {
    // In one query, since a rotation may change the row from one to the other at any moment.
    let digests = possibleDigests(parts(of: handle)).map(Value.blob)
    let sql = "SELECT account FROM handle WHERE digest IN (\(digests.count == 1 ? "?" : "?, ?"))"
    return try database.query(sql, digests) { $0.text(0) }.first
  }

  /// The table only says where to look: the sealed record must agree, so a moved row leads nowhere.
  func account(by handle: Handle) throws -> Account? {
    try accountID(by: handle).flatMap(account).flatMap { $0.handles.contains(handle) ? $0 : nil }
  }

  func hasAccount(_ id: String) throws -> Bool {
    try !database.query("SELECT 1 FROM account WHERE id = ?", [.text(id)]) { _ in }.isEmpty
  }

  func create(_ account: inout Account, made: Timestamp? = nil) throws {
    let values: [Value] = [.text(account.id), .time(made ?? now), .integer(account.isLocked ? 1 : 0)]
    try database.run("INSERT INTO account VALUES (?, ?, ?)", values)
    try createAuditKey(of: account.id)
    account.user.created = (made ?? now).universal
    try save(&account)
  }

  /// Also brings up to date whatever follows from the credentials.
  func save(_ account: inout Account) throws {
    let credentials = account.credentials
    account.user.hasPassword = credentials.passwordHash != nil
    account.user.providers = Set(credentials.identities.map(\.provider)).sorted()
    account.user.guest = account.user.email == nil && credentials.identities.isEmpty
    // Two steps with one of them gone would shut the owner out.
    if account.user.twoStep != .off, credentials.devices.isEmpty || !account.user.hasPassword {
      account.user.twoStep = .off
      try audit(.twoStepChanged, account.id, "off, since a step is gone")
    }
    try save(account.user, "account", "user", of: Owner(account: account.id))
    try saveCredentials(of: account)
    try markLastingSessions(of: account)
    try database.run("DELETE FROM handle WHERE account = ?", [.text(account.id)])
    for handle in account.handles {
      let digest = try digest(parts(of: handle), of: account.id)
      try database.run("INSERT INTO handle VALUES (?, ?)", [.blob(digest), .text(account.id)])
    }
  }

  /// Enough where no way to sign in has come or gone.
  func saveCredentials(of account: Account) throws {
    try save(account.credentials, "account", "credentials", of: Owner(account: account.id))
  }

  func lock(_ id: String, because reason: String) throws {
    let sql = "UPDATE account SET locked = 1 WHERE id = ? AND locked = 0 RETURNING 1"
    if try !database.query(sql, [.text(id)], { _ in }).isEmpty { try audit(.accountLocked, id, reason) }
    try endSessions(of: id)
  }

  /// Its audit entries stay, since the chain runs through them. The key to their details goes.
  func delete(_ id: String, because reason: String) throws {
    let device = try actingDevice(of: id)
    for table in ["handle", "session"] {
      try database.run("DELETE FROM \(table) WHERE account = ?", [.text(id)])
    }
    try database.run("DELETE FROM account WHERE id = ?", [.text(id)])
    try vault.forget(user: id)
    try log.record(.accountDeleted, user: id, device: device, detail: "\(reason)")
  }

  func parts(of handle: Handle) -> [String] {
    switch handle {
    case .email(let mailbox): ["email", mailbox.ascii]
    case .device(let id): ["device", id]
    case .passkey(let id): ["passkey", id]
    case .identity(let name): ["identity", name.issuer, name.subject]
    }
  }
}

extension Problem {
  static let accountLocked = Problem(
    .accountLocked, "This account is locked. Please contact the operator of this service.")
}
