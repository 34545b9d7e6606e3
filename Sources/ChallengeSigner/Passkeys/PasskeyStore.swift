import BiodAuthCore
import BiodBase64
import BiodCTAP
import BiodProtocol
import BiodSodium

extension Passkey: ItemLabel {
  init?(bytes: [UInt8]) { try? self.init(stored: bytes) }
  var bytes: [UInt8] { stored }
  /// So a new finger does not destroy it.
  var policy: Policy { .owner }

  /// Its id as WebAuthn writes it.
  package var name: String { Base64.url.encode(id) }
}

/// Users' passkeys. One signs only for a presence, and only for the site that the presence was given for.
///
/// An id starts with part of its site's hash, so a site's passkeys are found without reading any others.
package struct PasskeyStore {
  package static let limit: Int = 2000
  /// Of the one record that each passkey has under its name.
  package static let kind: String = "passkey"

  package let device: PasskeyDeviceChoice
  private let store: Store
  private let items: ItemStore<Passkey>

  package init(store: Store) {
    self.store = store
    items = ItemStore(store: store, kind: Self.kind)
    device = PasskeyDeviceChoice(store: store)
  }

  package func count(of owner: Owner) throws -> Int {
    try store.vault.total(of: owner, kind: items.kind).count
  }

  package func page(of owner: Owner, after: String, limit: Int) throws -> (found: [Passkey], last: String?) {
    let (found, last) = try items.labels(of: owner, after: after, limit: limit)
    return (found.map(\.1), last)
  }

  /// Nil if there is none, or it was tampered with.
  package func passkey(named name: String, of owner: Owner) throws -> Passkey? {
    try store.vault.record(of: owner, kind: items.kind, name: name)?.content.flatMap(Passkey.init(bytes:))
  }

  package func passkey(_ id: [UInt8], of owner: Owner) throws -> Passkey? {
    try passkey(named: Base64.url.encode(id), of: owner)
  }

  /// Newest first.
  package func all(atSite hash: [UInt8], of owner: Owner) throws -> [Passkey] {
    try store.vault.records(of: owner, kind: items.kind, startingWith: Base64.url.encode(Self.idStart(hash)))
      .compactMap { $0.content.flatMap(Passkey.init(bytes:)) }.filter { $0.site.hash == hash }
      .sorted { $0.created > $1.created }
  }

  package func discoverable(atSite hash: [UInt8], of owner: Owner) throws -> [Passkey] {
    try all(atSite: hash, of: owner).filter(\.isDiscoverable)
  }

  /// A discoverable passkey takes the place of the same account's earlier one, as CTAP requires.
  package func create(
    _ call: MakeCredential, at milliseconds: Int, given presence: consuming PasskeyPresence,
    detail: AuditDetail
  ) throws -> (Passkey, PasskeySecret) {
    try require(presence, for: call.site)
    let owner = presence.owner
    let others = try discoverable(atSite: call.site.hash, of: owner)
    let replaced = others.filter { call.isDiscoverable && $0.account.id == call.account.id }
    guard try count(of: owner) - replaced.count < Self.limit else { throw CTAPError.storeFull }
    let (secret, publicKey) = try PasskeySecret.makeKeyPair(call.algorithm)
    let passkey = Passkey(
      id: Self.newID(for: call.site), for: call, publicKey: publicKey, created: milliseconds)
    try store.durably {
      try device.keepAsItIs(for: owner)
      for old in replaced { try remove(old.name, of: owner, detail: "replaced, \(detail)") }
      try items.put(passkey, named: passkey.name, for: owner)
      try store.vault.put(secret.bytes, for: owner, kind: items.contentKind(.owner), name: passkey.name)
      try record(.passkeyCreated, passkey, presence, detail)
    }
    return (passkey, secret)
  }

  func secret(of passkey: Passkey, given presence: borrowing PasskeyPresence, detail: AuditDetail) throws
    -> PasskeySecret
  {
    try require(presence, for: passkey.site)
    // While the user was being asked, it may have been deleted.
    guard
      let record = try store.vault.record(
        of: presence.owner, kind: items.contentKind(.owner), name: passkey.name),
      let bytes = record.content
    else { throw CTAPError.noCredentials }
    try self.record(.passkeySigned, passkey, presence, detail)
    return PasskeySecret(bytes, passkey.algorithm)
  }

  package func rename(
    _ passkey: Passkey, to account: SiteAccount, given presence: borrowing PasskeyPresence,
    detail: AuditDetail
  ) throws {
    guard account.id == passkey.account.id else { throw CTAPError.invalidParameter }
    var renamed = passkey
    renamed.account = account
    try store.durably {
      try items.put(renamed, named: passkey.name, for: presence.owner)
      try record(.passkeyRenamed, passkey, presence, detail)
    }
  }

  /// By name, since one that was tampered with must be removable too.
  package func delete(_ name: String, given presence: borrowing PasskeyPresence, detail: AuditDetail) throws {
    try requireExisting(name, of: presence.owner)
    try store.durably {
      try device.keepAsItIs(for: presence.owner)
      try remove(name, of: presence.owner, detail: detail)
    }
  }

  package func reset(given presence: consuming PasskeyPresence, detail: AuditDetail) throws {
    guard presence.method == .password else { throw CTAPError.denied }
    try store.durably {
      try device.keepAsItIs(for: presence.owner)
      for name in try store.vault.names(of: presence.owner, kind: items.kind) {
        try remove(name, of: presence.owner, detail: detail)
      }
    }
  }

  package func requireExisting(_ name: String, of owner: Owner) throws {
    guard try store.vault.has(owner, kind: items.kind, name: name) else { throw items.notFound(name) }
  }

  private func require(_ presence: borrowing PasskeyPresence, for site: Site) throws {
    guard presence.site?.hash == site.hash else { throw CTAPError.denied }
  }

  private func remove(_ name: String, of owner: Owner, detail: AuditDetail) throws {
    let site = try passkey(named: name, of: owner)?.site.id ?? "an unknown site"
    try items.remove(name, of: owner)
    try store.audit.record(
      .passkeyDeleted, user: owner.name, device: name, detail: "\(site.printable, as: .item), \(detail)")
  }

  private func record(
    _ type: AuditType, _ passkey: Passkey, _ presence: borrowing PasskeyPresence, _ detail: AuditDetail
  )
    throws
  {
    let detail: AuditDetail =
      "\(passkey.site.id.printable, as: .item), \(presence.method.rawValue, as: .method), \(detail)"
    try store.audit.record(type, user: presence.owner.name, device: passkey.name, detail: detail)
  }

  /// The first byte keeps a name from starting with a hyphen, which would make it an option.
  private static func idStart(_ siteHash: [UInt8]) -> [UInt8] { [1] + siteHash.prefix(8) }

  private static func newID(for site: Site) -> [UInt8] {
    let start = idStart(site.hash)
    return start + randomBytes(Passkey.idSize - start.count)
  }
}
