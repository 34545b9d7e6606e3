import BiodAgeKeys
import BiodAgeStanzas
import BiodAuthCore
import BiodPresence
import BiodProtocol
import BiodSSH
import BiodSodium

/// Users' keys. A private key leaves here in one place, and only for a `Presence`.
package final class ChallengeSigner {
  /// The key that logs a user in. Their first finger or passcode makes it.
  package static let deviceKey: String = "device"

  /// ssh takes a list of 256 KiB at most from an agent, and names and certificates need the rest.
  private static let labelsLimit = 40 << 10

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
    guard current.publicHalf == key.publicHalf else { throw items.notFound(key.name) }
    return current
  }

  /// Whether each stanza is for this age key. A stanza names no recipient, so the key is tried with no `Presence`,
  /// and nothing else comes of that.
  package func recognize(_ stanzas: ArraySlice<X25519Stanza>, asFor key: StoredKey) throws -> [Bool] {
    try key.protection.allowUse(by: .finger)
    guard case .age(let secret) = try privateHalf(of: key) else { throw key.misuse }
    return try stanzas.map { try $0.fileKey(for: secret) != nil }
  }

  func privateHalf(of key: StoredKey) throws -> PrivateHalf {
    let (owner, kind, name) = (key.owner, items.contentKind(key.policy), key.name)
    func content() throws -> [UInt8] {
      try store.vault.record(of: owner, kind: kind, name: name)?.content ?? []
    }
    let half: PrivateHalf? =
      switch key.publicHalf {
      case .ed25519: try store.vault.signingKey(of: owner, kind: kind, name: name).map { .ed25519($0) }
      case .age: try AgeKey(scalar: content()).map { .age($0) }
      case .ssh: try SSHKeyPair(blob: content()).map { .ssh($0) }
      }
    guard let half, half.publicHalf == key.publicHalf else { throw items.tampered(name) }
    return half
  }

  func put(_ half: PrivateHalf, named name: String, policy: Policy, for owner: Owner) throws {
    let kind = items.contentKind(policy)
    switch half {
    case .ed25519(let key): try store.vault.put(key, for: owner, kind: kind, name: name)
    case .age(let key): try store.vault.put(key.scalar, for: owner, kind: kind, name: name)
    case .ssh(let pair): try store.vault.put(pair.blob, for: owner, kind: kind, name: name)
    }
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

  package func createKey(
    named name: String, for owner: Owner, imported: PrivateHalf? = nil, purpose: KeyPurpose, policy: Policy,
    reuse: Int, detail: AuditDetail
  ) throws -> StoredKey {
    try requireUnused(name, by: owner)
    guard policy != .open else { throw Refusal(.invalidInput, "A key's policy is owner or finger.") }
    try requireValid(reuse: reuse)
    let total = try store.vault.total(of: owner, kind: items.kind)
    guard total.count < ItemLimits.keys else {
      throw Refusal(.limitReached, Phrase("A user may have \(ItemLimits.keys) keys. Delete one first."))
    }
    if let half = imported?.publicHalf {
      try requireNew(half, to: owner)
      guard total.bytes + half.bytes.count <= Self.labelsLimit else {
        throw Refusal(.limitReached, "ssh could not list so many large keys. Delete an RSA key first.")
      }
    }
    try create(
      name, for: owner, imported: imported, purpose: purpose, policy: policy, reuse: reuse, detail: detail)
    return try key(named: name, of: owner)
  }

  /// The agent is asked for a key by its public half, so two copies could not have two policies.
  private func requireNew(_ half: PublicHalf, to owner: Owner) throws {
    if let twin = try keys(of: owner).first(where: { $0.isUsable && $0.publicHalf == half }) {
      throw Refusal(
        .alreadyExists,
        Phrase("That key is here already, called \(twin.name).").advising("See: biodctl key list"))
    }
  }

  /// What it takes to delete this key.
  package func protection(ofKey name: String, of owner: Owner) throws -> Protection {
    try requireNotDevice(name)
    guard let protection = try items.protection(name, of: owner) else { throw items.notFound(name) }
    return protection
  }

  /// `meant` is the key that had this name when the user was asked, unless it was tampered with.
  package func deleteKey(
    named name: String, meaning meant: StoredKey?, given presence: consuming Presence, detail: AuditDetail
  ) throws {
    let owner = presence.owner
    guard (try? key(named: name, of: owner))?.publicHalf == meant?.publicHalf else {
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
    _ name: String, for owner: Owner, imported: PrivateHalf? = nil, purpose: KeyPurpose, policy: Policy,
    reuse: Int, detail: AuditDetail
  ) throws {
    let key = try imported ?? PrivateHalf(for: purpose)
    let label = StoredKey.Label(
      purpose: purpose, policy: policy, reuse: reuse, publicHalf: key.publicHalf,
      created: UInt32(clamping: store.audit.clock().seconds))
    try store.durably {
      try items.put(label, named: name, for: owner)
      try put(key, named: name, policy: policy, for: owner)
      try store.audit.record(
        imported == nil ? .keyCreated : .keyImported, user: owner.name, device: name,
        detail: "\(key.publicHalf.id), \(detail)")
    }
  }

  private func key(_ name: String, _ label: StoredKey.Label, of owner: Owner) throws -> StoredKey {
    let isUsable = try items.isUsable(name, label.policy, of: owner)
    let stored = try label.purpose == .ssh ? certificates.all(of: name, of: owner) : []
    return StoredKey(
      owner: owner, name: name, isUsable: isUsable, label: label,
      certificates: stored.filter { $0.publicKey == label.publicHalf.forSSH })
  }

  func remove(_ name: String, of owner: Owner) throws {
    try items.remove(name, of: owner)
    try certificates.set([], of: name, of: owner)
  }

  func requireUnused(_ name: String, by owner: Owner) throws {
    try requireNotDevice(name)
    guard try !store.vault.has(owner, kind: items.kind, name: name) else { throw Refusal.keyExists(name) }
  }

  func requireNotDevice(_ name: String) throws {
    guard name != Self.deviceKey else {
      throw Refusal(
        .permissionDenied, Phrase("The key called device logs you in; it cannot be made, changed or deleted.")
      )
    }
  }
}
