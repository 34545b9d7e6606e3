import BiodAuthCore
import BiodChallengeSigner
import BiodEnrollment
import BiodEventLoop
import BiodProtocol
import BiodStorage

/// What becomes of an owner's records when the account goes or changes. Call each method in a transaction.
@Loop struct Handover {
  let store: Store
  let credentials: CredentialStore
  let signer: ChallengeSigner
  let fingerItems: FingerItems
  let keyring: LoginKeyring
  let passkeyDevice: PasskeyDeviceChoice

  func forget(_ owners: [Owner], named name: String, detail: AuditDetail) throws {
    for owner in owners { try store.vault.empty(owner) }
    try store.audit.record(.userForgotten, user: name, detail: detail)
  }

  /// Removes the ways in of every owner by this name, and keeps their items where no account reaches them.
  func retire(_ name: String, detail: AuditDetail) throws {
    for owner in try store.vault.owners(named: name) {
      try Departure.takeRevocation(of: owner, in: store)
      try removeWaysIn(of: owner)
      if try hasNoItems(owner) { try store.vault.empty(owner) }
    }
    try Departure.deleted.retire(name, in: store, detail: detail)
  }

  /// It fails if the two have an item of the same name. A deleted account's ways in come along only if root says so.
  func reassign(_ old: Owner, keepingWaysIn: Bool, with consent: Consent) throws {
    let new = consent.request.owner
    guard try !store.vault.kinds(of: old).isEmpty else {
      throw Refusal(.notFound, "Nothing is stored for \(old.id) any more.")
    }
    // A name that went and came back is a new account, and not one that usermod has changed.
    let wasDeleted =
      try Departure.takeRevocation(of: old, in: store) || old.isRetired && old.isNamed(new.name)
    let hadFingers = try !credentials.of(old).fingers.isEmpty
    if wasDeleted, !keepingWaysIn { try removeWaysIn(of: old) }
    let losses = try makeWay(for: old, at: new, hadFingers: hadFingers)
    if let (kind, name) = try store.vault.record(sharedBy: old, and: new) {
      throw Refusal(
        .alreadyExists, "\(new.name) has a \(kind) called \(name) already. Delete that first, and try again.")
    }
    guard losses.isEmpty || consent.mayInvalidate else {
      throw Refusal(.wouldInvalidate, losses.joined(separator: " "))
    }
    try store.vault.empty(old, into: new)
    try store.audit.record(
      .userReassigned, user: new.name, detail: "from \(old.id), \(consent.request.detail)")
  }

  /// Removes one of each thing that a user can have only once, and returns what the person must agree to. Neither
  /// owner's fingers may release what was bound to the other's.
  private func makeWay(for old: Owner, at new: Owner, hadFingers: Bool) throws -> [String] {
    var losses: [String] = []
    let hasFingers = try !credentials.of(new).fingers.isEmpty
    if try credentials.hasAny(old) {
      guard try fingerItems.names(of: new).isEmpty else {
        throw Refusal(
          .alreadyExists,
          "\(new.name) has made keys or secrets with the finger policy since. Delete those first.")
      }
      if try credentials.hasAny(new) {
        losses.append("The fingers and passcode that \(new.name) has now are replaced by the earlier ones.")
        try credentials.removeAll(of: new)
      }
    } else if hasFingers || old.isRetired, case let items = try fingerItems.names(of: old), !items.isEmpty {
      if hasFingers || hadFingers {
        losses.append("The earlier fingers are revoked, so these are unusable for good: \(items.abridged).")
      }
      if hadFingers { losses.append("If it is the same person, --keep-fingers keeps both.") }
      try fingerItems.invalidate(of: old)
    }
    if try [old, new].allSatisfy({ try store.vault.has($0, kind: "key", name: ChallengeSigner.deviceKey) }) {
      losses.append("The device key that \(new.name) has now is replaced by the earlier one.")
      try signer.removeDeviceKey(of: new)
    }
    if keyring.opening(of: new) != .off { try keyring.removeChoice(of: old) }
    try passkeyDevice.merge(old, into: new)
    return losses
  }

  private func removeWaysIn(of owner: Owner) throws {
    try credentials.removeAll(of: owner)
    try keyring.removeChoice(of: owner)
  }

  /// The device key and the choice of a security key are not worth keeping by themselves.
  private func hasNoItems(_ owner: Owner) throws -> Bool {
    try store.vault.kinds(of: owner).allSatisfy {
      ["key", "key content", PasskeyDeviceChoice.kind].contains($0)
    }
      && store.vault.names(of: owner, kind: "key").allSatisfy { $0 == ChallengeSigner.deviceKey }
  }
}
