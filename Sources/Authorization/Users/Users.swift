import BiodAuthCore
import BiodBiometricBridge
import BiodChallengeSigner
import BiodEnrollment
import BiodEventLoop
import BiodPosix
import BiodPresence
import BiodProtocol
import BiodStorage

/// Following changes to the machine's accounts: `userdel`, and `usermod -u` or `-l`.
@Loop package struct Users {
  let approver: Approver
  let handover: Handover
  let credentials: CredentialStore
  let keychain: Keychain
  let readers: Readers
  let chips: Chips
  let upkeep: Upkeep
  let store: Store

  /// Root removes all that is kept under the name, or that of one past account. Anyone else removes only their own.
  package func forget(_ call: Forget, for caller: Caller) async throws -> Deleted {
    let request = try await approver.consent(from: caller, password: call.password, for: call.user).request
    let name = request.owner.name
    guard let id = call.from else {
      let owners = try store.vault.owners(named: name).filter { caller.isPrivileged || $0 == request.owner }
      return try await removeFingers(of: owners, for: request) {
        try handover.forget(owners, named: name, detail: request.detail)
      }
    }
    try caller.requirePrivilege()
    let past = try await earlierOwner(of: request.owner, id: id)
    try await readers.waitUntilFound()
    let fingers = try await changeRecords(of: [past]) {
      try handover.forget([past], named: past.name, detail: "\(past.id), \(request.detail)")
    }
    return Deleted(leftOnChip: await chips.erase(fingers, isCallerStopped: request.isCallerStopped))
  }

  /// `userdel` calls this when the account, and so its uid, has gone.
  package func retire(_ call: Retire, for caller: Caller) async throws -> Deleted {
    try caller.requirePrivilege()
    let request = try await approver.consent(from: caller, password: nil, for: call.user).request
    let name = request.owner.name
    var deleted = try await removeFingers(of: store.vault.owners(named: name), for: request) {
      try handover.retire(name, detail: request.detail)
    }
    deleted.keptUnder = try store.vault.owners(named: name).map(\.id)
    return deleted
  }

  func retireMissingAccount(named name: String, after departure: Departure) async throws {
    let owners = try store.vault.owners(named: name).filter { !$0.isRetired }
    guard !owners.isEmpty else { return }
    try await changeRecords(of: owners) {
      try departure.retire(name, in: store, detail: "noticed by biod")
    }
  }

  /// Moves an earlier owner's records to the user. Only root can say that they are the same person.
  package func reassign(_ call: Reassign, for caller: Caller) async throws -> Reassigned {
    try caller.requirePrivilege()
    let consent = try await approver.consent(
      from: caller, password: nil, for: call.user, mayInvalidate: call.invalidate == true)
    let new = consent.request.owner
    guard new.uid != nil else { throw Refusal(.notFound, "There is no account \(new.name). Make it first.") }
    let old = try await earlierOwner(of: new, id: call.from)
    try await changeRecords(of: [old, new]) {
      try handover.reassign(old, keepingWaysIn: call.keepFingers == true, with: consent)
    }
    return Reassigned(from: old.id)
  }

  /// Runs `body`, which takes these owners' fingers out of the store, and then removes their other copies.
  private func removeFingers(of owners: [Owner], for request: Request, _ body: () throws -> Void) async throws
    -> Deleted
  {
    try await readers.waitUntilFound()
    let inFprintd = FprintdPrints.users(named: request.owner.name)
    let left = await chips.erase(
      try await changeRecords(of: owners, body), isCallerStopped: request.isCallerStopped)
    try FprintdPrints.remove(of: inFprintd)
    return Deleted(found: !owners.isEmpty || !inFprintd.isEmpty, leftOnChip: left)
  }

  /// Commits `body`, and returns once it has been swept, with the fingers that these owners had before.
  @discardableResult
  private func changeRecords(of owners: [Owner], _ body: () throws -> Void) async throws -> [EnrolledFinger] {
    try await upkeep.sweep(owners)
    let fingers = try owners.flatMap { try credentials.of($0).fingers }
    try store.durably(body)
    owners.forEach(credentials.forgetUncounted(of:))
    keychain.recount()
    // The change has been made, and `Upkeep` finishes a sweep that fails here.
    try? await upkeep.sweep(owners)
    return fingers
  }

  /// `id` is a past owner's, in which a retired one's mark may be left out.
  private func earlierOwner(of owner: Owner, id: String?) async throws -> Owner {
    func plainID(_ other: Owner) -> String { Owner(name: other.name, uid: other.uid).id }
    func isExact(_ other: Owner) -> Bool { id.map(Name.init) == Name(other.id) }
    func fits(_ other: Owner) -> Bool {
      id.map { Name($0) == Name(plainID(other)) } ?? (other.isNamed(owner.name) || other.uid == owner.uid)
    }
    let owners = try store.vault.owners()
    let fitting = try await pastOwners(among: owners.filter { isExact($0) || fits($0) })
    if let old = fitting.first(where: isExact) ?? (fitting.count == 1 ? fitting.first : nil) { return old }
    let listed = fitting.isEmpty ? try await pastOwners(among: owners) : fitting
    guard !listed.isEmpty else { throw Refusal(.notFound, "Nothing is stored under a past uid or name.") }
    let areDistinct = Set(listed.map { Name(plainID($0)) }).count == listed.count
    let choices = listed.map { areDistinct ? plainID($0) : $0.id }.abridged
    let fault = id == nil || !fitting.isEmpty ? "" : "--from matches no past account. "
    throw Refusal(
      .notFound, fault + "Say with --from which of these past accounts was \(owner.name)'s: \(choices)")
  }

  /// For each owner this asks the user database, which may be across a network.
  private func pastOwners(among owners: [Owner]) async throws -> [Owner] {
    try await onOwnThread { owners.filter { !$0.mayBeCurrent } }
  }
}
