import BiodAuthCore
import BiodEnrollment
import BiodProtocol
import BiodSodium

/// Users' signing keys. A private key is unsealed in one place, and only for a `Presence`.
package final class ChallengeSigner {
  /// The key that logs a user in. Their first finger or passcode makes it.
  package static let deviceKey: String = "device"

  private let store: Store
  private let items: ItemStore<StoredKey.Label>

  package init(store: Store) {
    self.store = store
    items = ItemStore(store: store, kind: "key")
  }

  package func release(_ key: StoredKey, given presence: consuming Presence) throws -> ReleasedKey {
    // It is read again: while the user was being asked, it may have been deleted, replaced or invalidated.
    let current = try self.key(named: key.name, of: presence.owner)
    guard current.publicKey == key.publicKey else { throw items.notFound(key.name) }
    try current.protection.allowUse(by: presence.method)
    let kind = items.contentKind(current.policy)
    guard let secret = try store.vault.signingKey(of: presence.owner, kind: kind, name: key.name),
      secret.publicKey == current.publicKey
    else { throw items.tampered(key.name) }
    return ReleasedKey(secret, of: current, by: presence.method)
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

  /// Call this in a transaction that puts another in its place.
  package func removeDeviceKey(of owner: Owner) throws { try items.remove(Self.deviceKey, of: owner) }

  package func createKey(
    named name: String, for owner: Owner, purpose: KeyPurpose, policy: Policy, reuse: Int, detail: String
  ) throws -> StoredKey {
    try requireNotDevice(name)
    guard policy != .open else { throw Refusal(.invalidInput, "A key's policy is owner or finger.") }
    guard (0...ItemLimits.reuse).contains(reuse) else {
      throw Refusal(.invalidInput, "A reuse window is 0 to \(ItemLimits.reuse) seconds.")
    }
    guard try !store.vault.has(owner, kind: items.kind, name: name) else {
      throw Refusal(
        .alreadyExists, "There is a key called \(name) already. Delete it, or choose another name.")
    }
    guard try store.vault.total(of: owner, kind: items.kind).count < ItemLimits.keys else {
      throw Refusal(.limitReached, "A user may have \(ItemLimits.keys) keys. Delete one first.")
    }
    try create(name, for: owner, purpose: purpose, policy: policy, reuse: reuse, detail: detail)
    return try key(named: name, of: owner)
  }

  /// What it takes to delete this key.
  package func protection(ofKey name: String, of owner: Owner) throws -> Protection {
    try requireNotDevice(name)
    guard let protection = try items.protection(name, of: owner) else { throw items.notFound(name) }
    return protection
  }

  package func deleteKey(named name: String, given presence: consuming Presence, detail: String) throws {
    let owner = presence.owner
    try protection(ofKey: name, of: owner).allowChange(by: presence.method)
    try store.durably {
      try items.remove(name, of: owner)
      try store.audit.record(.keyDeleted, user: owner.name, device: name, detail: detail)
    }
  }

  package func fingerKeys(of owner: Owner) throws -> [String] { try items.fingerItems(of: owner) }

  package func invalidateFingerKeys(of owner: Owner) throws { try items.invalidateFingerItems(of: owner) }

  private func create(
    _ name: String, for owner: Owner, purpose: KeyPurpose, policy: Policy, reuse: Int, detail: String
  ) throws {
    let key = SigningKey()
    let label = StoredKey.Label(
      purpose: purpose, policy: policy, reuse: reuse, publicKey: key.publicKey)
    try store.durably {
      try items.put(label, named: name, for: owner)
      try store.vault.put(key, for: owner, kind: items.contentKind(policy), name: name)
      try store.audit.record(
        .keyCreated, user: owner.name, device: name, detail: "\(key.publicKey.thumbprint), \(detail)")
    }
  }

  private func key(_ name: String, _ label: StoredKey.Label, of owner: Owner) throws -> StoredKey {
    let isUsable = try items.isUsable(name, label.policy, of: owner)
    return StoredKey(owner: owner, name: name, isUsable: isUsable, label: label)
  }

  private func requireNotDevice(_ name: String) throws {
    guard name != Self.deviceKey else {
      throw Refusal(
        .permissionDenied, "The key called device logs you in; it cannot be made, changed or deleted.")
    }
  }
}
