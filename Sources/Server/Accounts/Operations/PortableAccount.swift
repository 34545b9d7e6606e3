import BiodBase64
import BiodFIDO2
import BiodPosix
import BiodSodium
import BiodTextFormats

/// An account with its ways to sign in, as one line of an export. An import may leave out any part.
struct PortableAccount: Codable {
  struct DeviceKey: Codable {
    let id: String
    let name: String
    let method: DeviceMethod
    let added: String
    /// Ed25519, in base64url.
    let publicKey: String
  }

  struct PasskeyKey: Codable {
    let id: String
    let name: String
    let added: String
    /// The authenticator's id for it, and its SubjectPublicKeyInfo, in base64url.
    let credential: String
    let publicKey: String
    let algorithm: Int32
    let counter: UInt32
  }

  enum CodingKeys: String, CodingKey, CaseIterable {
    case id, email, verified, name, created, lastSignIn, locked, passwordHash, twoStep, devices, passkeys
    case identities, formerIdentities, madeBy
  }

  var id: String?
  var email: String?
  var verified: Bool?
  var name: String?
  var created: String?
  var lastSignIn: String?
  var locked: Bool?
  var passwordHash: String?
  var twoStep: TwoStep?
  var devices: [DeviceKey]?
  var passkeys: [PasskeyKey]?
  var identities: [Identity.Name]?
  var formerIdentities: [Identity.Name]?
  var madeBy: Maker?

  init(_ account: Account) {
    let (user, credentials) = (account.user, account.credentials)
    (id, email, verified, name) = (user.id, user.email, user.verified, user.name)
    (created, lastSignIn, locked, twoStep) = (user.created, user.lastSignIn, account.isLocked, user.twoStep)
    (passwordHash, madeBy) = (credentials.passwordHash, credentials.maker)
    (identities, formerIdentities) = (credentials.identities, credentials.formerIdentities)
    devices = credentials.devices.map {
      DeviceKey(
        id: $0.device.id, name: $0.device.name, method: $0.device.method, added: $0.device.added,
        publicKey: $0.key)
    }
    passkeys = account.storedPasskeys.map {
      PasskeyKey(
        id: $0.passkey.id, name: $0.passkey.name, added: $0.passkey.added, credential: $0.credential,
        publicKey: $0.key, algorithm: $0.algorithm, counter: $0.counter)
    }
  }

  /// Refuses what the server would not have stored itself, and names the field.
  func account(at now: Timestamp) throws -> (account: Account, made: Timestamp?) {
    let id = id?.lowercased() ?? newID()
    try Self.require(isID(id), "id must be a UUID")
    try Self.require(self.id != nil || email != nil, "an account needs an id or an email")
    let mailbox = try email.map(Mailbox.init(checking:))
    var account = Account(user: User(id: id, email: mailbox?.text, name: try Self.name(name ?? "")))
    (account.user.verified, account.user.twoStep) = (verified == true && mailbox != nil, twoStep ?? .off)
    account.user.lastSignIn = try lastSignIn.map { try Self.time($0, "lastSignIn").universal }
    account.isLocked = locked == true
    try Self.require(
      passwordHash.map(Self.isUsable) != false,
      "passwordHash must be Argon2id with p=1, up to 256 MiB and 10 passes, a salt of 16 bytes and a digest of 32; "
        + "leave it out, and the user can reset the password")
    account.credentials.passwordHash = passwordHash
    account.credentials.devices = try (devices ?? []).map(Self.device)
    account.storedPasskeys = try (passkeys ?? []).map(Self.passkey)
    for identity in identities ?? [] { account.connect(identity) }
    account.credentials.formerIdentities = formerIdentities
    account.credentials.maker = madeBy.map {
      Maker(
        identity: $0.identity, isPersonal: $0.isPersonal, returned: max(0, min($0.returned, now.milliseconds))
      )
    }
    account.credentials.isEmailTyped = mailbox.map { _ in madeBy == nil }
    return (account, try created.map { try Self.time($0, "created") })
  }

  private static func device(_ given: DeviceKey) throws -> Account.DeviceKey {
    try require(
      isID(given.id) && Base64.url.decode(given.publicKey).flatMap(PublicKey.init(bytes:)) != nil,
      "each of devices needs a UUID and an Ed25519 key")
    let added = try time(given.added, "added").universal
    return .init(
      device: Device(id: given.id, name: try name(given.name), method: given.method, added: added),
      key: given.publicKey)
  }

  private static func passkey(_ given: PasskeyKey) throws -> StoredPasskey {
    let passkey = Passkey(
      id: given.id, name: try name(given.name), added: try time(given.added, "added").universal)
    let stored = StoredPasskey(
      passkey: passkey, credential: given.credential, key: given.publicKey, algorithm: given.algorithm,
      counter: given.counter)
    try require(
      isID(given.id) && stored.publicKey?.isSound == true && Base64.url.decode(given.credential) != nil,
      "each of passkeys needs a UUID, a credential and a key of its algorithm")
    return stored
  }

  /// The cost is bounded, since anyone can make the server pay it.
  private static func isUsable(_ hash: String) -> Bool {
    let fields = hash.utf8.count <= 256 ? hash.split(separator: "$").map(String.init) : []
    guard fields.count == 5, fields[..<2] == ["argon2id", "v=19"],
      case let cost = fields[2].split(separator: ",").compactMap({ Int($0.dropFirst(2)) }), cost.count == 3
    else { return false }
    return fields[2] == "m=\(cost[0]),t=\(cost[1]),p=1" && (8...256 << 10).contains(cost[0])
      && (1...10).contains(cost[1])
      && fields[3...].map { Base64.unpadded.decode($0)?.count } == [SlowHash.saltSize, 32]
  }

  private static func name(_ text: String) throws -> String {
    try Problem.unless(noneOf: text.isEmpty ? [] : Registration.faults(inName: text))
    return text.trimmed.composed
  }

  private static func time(_ text: String, _ field: String) throws -> Timestamp {
    guard let time = Timestamp.span(text)?.lowerBound else {
      throw Problem(.invalidFields, "\(field) must be a time such as 2026-03-01T09:30:00Z")
    }
    return time
  }

  private static func require(_ holds: Bool, _ rule: String) throws {
    guard holds else { throw Problem(.invalidFields, rule) }
  }
}
