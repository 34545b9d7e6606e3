import BiodAuthCore
import BiodChallengeSigner
import BiodEnrollment
import BiodPosix
import BiodProtocol

// Following changes to the machine's accounts: `userdel`, and `usermod -u` or `-l`.
extension Authority {
  /// Removes all that is kept under the user's name, for any uid: `userdel` calls this when the account,
  /// and so its uid, has gone.
  package func forget(_ call: Forget, for caller: Caller) async throws -> Deleted {
    let request = try await consent(from: caller, password: call.password, for: call.user).request
    let name = request.owner.name
    let found = try store.vault.knows(user: name) || !FprintdPrints.users(named: name).isEmpty
    let owners = try store.vault.owners().filter { $0.isNamed(name) }
    let entries = try owners.flatMap { try credentials.of($0).fingers }
    let change = LongChange(
      plan: { [self] in try await steps(over: owners) { $0.filter(\.isItem) } },
      revoke: { [self] in
        try store.durably {
          try owners.forEach(removeLogin)
          try store.audit.record(.userForgotten, user: name, detail: "begun, \(request.detail)")
        }
      },
      step: { [store] in try $0.forEach(store.vault.remove) },
      finish: { [credentials] in try credentials.forget(user: name, detail: request.detail) })
    try await make(change)
    keychain.recount()
    let left = await chips.erase(entries, for: request)
    try FprintdPrints.remove(of: FprintdPrints.users(named: name))
    return Deleted(found: found, leftOnChip: left)
  }

  /// The past owners that share this one's name or uid.
  func earlierOwners(of owner: Owner) async throws -> [Owner] {
    let similar = try owner.uid == nil ? [] : store.vault.owners(resembling: owner)
    return try await similar.isEmpty ? [] : onOwnThread { similar.filter { !$0.isCurrent } }
  }

  /// Moves an earlier owner's records to the user. Only root can say that they are the same person.
  package func reassign(_ call: Reassign, for caller: Caller) async throws -> Reassigned {
    try caller.requirePrivilege()
    let consent = try await consent(
      from: caller, password: nil, for: call.user, mayInvalidate: call.invalidate == true)
    let new = consent.request.owner
    let old = try await earlierOwner(of: new, id: call.from)
    let detail = "from \(old.id), \(consent.request.detail)"
    // The fingers move last, so an interrupted move is finished by asking for it again.
    let change = LongChange(
      plan: { [self] in try await stepsToMove(from: old, to: new) },
      begin: { [self] _ in
        try makeWay(for: old, with: consent)
        try store.audit.record(.userReassigned, user: new.name, detail: "begun, \(detail)")
      },
      step: { [self] step in
        try makeWay(for: old, with: consent)
        for record in step { try store.vault.move(record, to: new) }
      },
      finish: { [self] in
        try store.durably {
          try makeWay(for: old, with: consent)
          try store.vault.move(from: old, to: new)
          try store.audit.record(.userReassigned, user: new.name, detail: detail)
        }
      })
    try await make(change)
    keychain.recount()
    return Reassigned(from: old.id)
  }

  /// It fails, before anything has moved, if the two have an item of the same name.
  private func stepsToMove(from old: Owner, to new: Owner) async throws -> Steps {
    try await steps(over: [old, new]) { records in
      let moved = records.filter { $0.owner == old && $0.isItem }
      let taken = Set(records.filter { $0.owner == new }.map { [Name($0.kind), Name($0.name)] })
      if let twin = moved.first(where: { taken.contains([Name($0.kind), Name($0.name)]) }) {
        throw twin.refusal(ofMoveTo: new)
      }
      return moved
    }
  }

  /// Removes the fingers that the user has now, which must not release what was bound to the earlier ones.
  private func makeWay(for old: Owner, with consent: Consent) throws {
    let new = consent.request.owner
    guard try credentials.hasAny(old), try credentials.hasAny(new) else { return }
    // Nor the reverse. A user with no finger has only those that have been moved already.
    guard try credentials.of(new).fingers.isEmpty || warning(of: .adding, for: new) == nil else {
      throw Refusal(
        .alreadyExists,
        "\(new.name) has made keys or secrets with the finger policy since. Delete those first.")
    }
    guard consent.mayInvalidate else {
      throw Refusal(
        .wouldInvalidate,
        "The fingers, passcode and device key that \(new.name) has now are replaced by the earlier ones.")
    }
    try removeLogin(of: new)
  }

  private func removeLogin(of owner: Owner) throws {
    try credentials.removeAll(of: owner)
    try signer.removeDeviceKey(of: owner)
  }

  private func earlierOwner(of owner: Owner, id: String?) async throws -> Owner {
    guard owner.uid != nil else {
      throw Refusal(.notFound, "There is no account \(owner.name). Make it first.")
    }
    // For each owner this asks the user database, which may be across a network.
    let owners = try store.vault.owners()
    let past = try await onOwnThread { owners.filter { !$0.isCurrent } }
    let fitting = past.filter { other in
      id.map { Name($0) == Name(other.id) } ?? (other.isNamed(owner.name) || other.uid == owner.uid)
    }
    guard let old = fitting.first, fitting.count == 1 else {
      guard !past.isEmpty else { throw Refusal(.notFound, "Nothing is stored under a past uid or name.") }
      let choices = (fitting.isEmpty ? past : fitting).map(\.id).abridged
      let fault = id == nil ? "" : "--from matches no past account. "
      throw Refusal(
        .notFound, fault + "Say with --from which of these past accounts was \(owner.name)'s: \(choices)")
    }
    return old
  }
}

extension Vault.Entry {
  /// Whether it is part of a key, a secret or a passkey, and not of the fingers, the passcode or the device key.
  fileprivate var isItem: Bool {
    kind != Credentials.kind && !(kind.hasPrefix("key") && name == ChallengeSigner.deviceKey)
  }
}
