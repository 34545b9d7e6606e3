import BiodAuthCore

/// Whether each user wants the virtual security key.
///
/// A store from before there was a choice has no record of one. There, whoever has a passkey has the device.
package struct PasskeyDeviceChoice {
  package static let kind: String = "security key"
  private static let name = "choice"

  let store: Store

  /// A record that does not open has been audited, and counts as no.
  package func isEnabled(for owner: Owner) throws -> Bool {
    guard let record = try store.vault.record(of: owner, kind: Self.kind, name: Self.name) else {
      return try store.vault.total(of: owner, kind: PasskeyStore.kind).count > 0
    }
    return record.content == [1]
  }

  package func set(_ isEnabled: Bool, for owner: Owner, detail: AuditDetail) throws {
    try store.durably {
      try save(isEnabled, for: owner)
      try store.audit.record(
        isEnabled ? .passkeysEnabled : .passkeysDisabled, user: owner.name, detail: detail)
    }
  }

  /// Call it before `old`'s records move to `new`, who then has the device if either had.
  package func merge(_ old: Owner, into new: Owner) throws {
    guard try hasChosen(old) || isEnabled(for: old) else { return }
    try save(isEnabled(for: old) || isEnabled(for: new), for: new)
    try store.vault.remove(for: old, kind: Self.kind, name: Self.name)
  }

  /// Call it before a passkey is made or deleted, which must not change the answer.
  func keepAsItIs(for owner: Owner) throws {
    if try !hasChosen(owner) { try save(isEnabled(for: owner), for: owner) }
  }

  private func hasChosen(_ owner: Owner) throws -> Bool {
    try store.vault.has(owner, kind: Self.kind, name: Self.name)
  }

  private func save(_ isEnabled: Bool, for owner: Owner) throws {
    try store.vault.put([isEnabled ? 1 : 0], for: owner, kind: Self.kind, name: Self.name)
  }
}
