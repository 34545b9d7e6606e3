import BiodAuthCore
import BiodPresence
import BiodProtocol
import BiodSodium

/// Users' signing keys. A private key leaves here in one place, and only for a `Presence`.
package final class ChallengeSigner {
  /// The key that logs a user in. Their first finger or passcode makes it.
  package static let deviceKey: String = "device"

  let store: Store
  let items: ItemStore<StoredKey.Label>
  let certificates: Certificates

  package init(store: Store) {
    self.store = store
    items = ItemStore(store: store, kind: "key")
    certificates = Certificates(store: store)
  }

  package func release(_ key: StoredKey, given presence: consuming Presence) throws -> ReleasedKey {
    let key = try current(key, of: presence.owner)
    try key.protection.allowUse(by: presence.method)
    return ReleasedKey(try privateHalf(of: key), of: key, by: presence.method)
  }

  /// Reads a key again: while the user was being asked, it may have been deleted, replaced or invalidated.
  func current(_ key: StoredKey, of owner: Owner) throws -> StoredKey {
    let current = try self.key(named: key.name, of: owner)
    guard current.publicKey == key.publicKey else { throw items.notFound(key.name) }
    return current
  }

  func privateHalf(of key: StoredKey) throws -> SigningKey {
    let kind = items.contentKind(key.policy)
    guard let secret = try store.vault.signingKey(of: key.owner, kind: kind, name: key.name),
      secret.publicKey == key.publicKey
    else { throw items.tampered(key.name) }
    return secret
  }

  package func key(named name: String, of owner: Owner) throws -> StoredKey {
    if let label = try items.label(name, of: owner) { return try key(name, label, of: owner) }
    guard name == Self.deviceKey else { throw items.notFound(name) }
    throw Refusal(.notEnrolled, "\(owner.name) has no device key yet. Run: biodctl enroll")
  }

  package func keys(of owner: Owner) throws -> [StoredKey] {
    try items.labels(of: owner).found.map { try key($0, $1, of: owner) }
  }

  /// Does nothing if the owner has the key already, even a damaged one: others may know its public half.
  package func createDeviceKey(for owner: Owner) throws {
    guard try !store.vault.has(owner, kind: items.kind, name: Self.deviceKey) else { return }
    try create(
      Self.deviceKey, for: owner, purpose: .challenge, policy: .owner, reuse: 0, detail: "first enrolment")
  }

  /// Call this in a transaction that removes the fingers and the passcode too.
  package func removeDeviceKey(of owner: Owner) throws { try items.remove(Self.deviceKey, of: owner) }

  /// With a `seed`, the key is imported.
  package func createKey(
    named name: String, for owner: Owner, seed: [UInt8]? = nil, purpose: KeyPurpose, policy: Policy,
    reuse: Int, detail: String
  ) throws -> StoredKey {
    try requireUnused(name, by: owner)
    guard policy != .open else { throw Refusal(.invalidInput, "A key's policy is owner or finger.") }
    try requireValid(reuse: reuse)
    guard try store.vault.total(of: owner, kind: items.kind).count < ItemLimits.keys else {
      throw Refusal(.limitReached, "A user may have \(ItemLimits.keys) keys. Delete one first.")
    }
    let imported = try seed.map { try newKey(from: $0, for: owner) }
    try create(
      name, for: owner, imported: imported, purpose: purpose, policy: policy, reuse: reuse, detail: detail)
    return try key(named: name, of: owner)
  }

  /// The agent is asked for a key by its public half, so two copies could not have two policies.
  private func newKey(from seed: [UInt8], for owner: Owner) throws -> SigningKey {
    guard let key = SigningKey(seed: seed) else {
      throw Refusal(.invalidInput, "A seed is 32 bytes, in base64.")
    }
    if let twin = try keys(of: owner).first(where: { $0.isUsable && $0.publicKey == key.publicKey }) {
      throw Refusal(.alreadyExists, "That key is here already, called \(twin.name). See: biodctl key list")
    }
    return key
  }

  /// What it takes to delete this key.
  package func protection(ofKey name: String, of owner: Owner) throws -> Protection {
    try requireNotDevice(name)
    guard let protection = try items.protection(name, of: owner) else { throw items.notFound(name) }
    return protection
  }

  /// `meant` is the key that had this name when the user was asked, unless it was tampered with.
  package func deleteKey(
    named name: String, meaning meant: StoredKey?, given presence: consuming Presence, detail: String
  ) throws {
    let owner = presence.owner
    guard (try? key(named: name, of: owner))?.publicKey == meant?.publicKey else {
      throw items.notFound(name)
    }
    try protection(ofKey: name, of: owner).allowChange(by: presence.method)
    try store.durably {
      try remove(name, of: owner)
      try store.audit.record(.keyDeleted, user: owner.name, device: name, detail: detail)
    }
  }

  package func fingerKeys(of owner: Owner) throws -> [String] { try items.fingerItems(of: owner) }

  package func invalidateFingerKeys(of owner: Owner) throws { try items.invalidateFingerItems(of: owner) }

  private func create(
    _ name: String, for owner: Owner, imported: SigningKey? = nil, purpose: KeyPurpose, policy: Policy,
    reuse: Int, detail: String
  ) throws {
    let key = imported ?? SigningKey()
    let label = StoredKey.Label(
      purpose: purpose, policy: policy, reuse: reuse, publicKey: key.publicKey)
    try store.durably {
      try items.put(label, named: name, for: owner)
      try store.vault.put(key, for: owner, kind: items.contentKind(policy), name: name)
      try store.audit.record(
        imported == nil ? .keyCreated : .keyImported, user: owner.name, device: name,
        detail: "\(key.publicKey.thumbprint), \(detail)")
    }
  }

  private func key(_ name: String, _ label: StoredKey.Label, of owner: Owner) throws -> StoredKey {
    let isUsable = try items.isUsable(name, label.policy, of: owner)
    let stored = try label.purpose == .ssh ? certificates.all(of: name, of: owner) : []
    return StoredKey(
      owner: owner, name: name, isUsable: isUsable, label: label,
      certificates: stored.filter { $0.publicKey == label.publicKey })
  }

  func remove(_ name: String, of owner: Owner) throws {
    try items.remove(name, of: owner)
    try certificates.set([], of: name, of: owner)
  }

  func requireUnused(_ name: String, by owner: Owner) throws {
    try requireNotDevice(name)
    guard try !store.vault.has(owner, kind: items.kind, name: name) else { throw Refusal.keyExists(name) }
  }

  func requireValid(reuse: Int) throws {
    guard (0...ItemLimits.reuse).contains(reuse) else {
      throw Refusal(.invalidInput, "A reuse window is 0 to \(ItemLimits.reuse) seconds.")
    }
  }

  func requireNotDevice(_ name: String) throws {
    guard name != Self.deviceKey else {
      throw Refusal(
        .permissionDenied, "The key called device logs you in; it cannot be made, changed or deleted.")
    }
  }
}
