import BiodProtocol
import BiometricBridge
import Enrollment
import EventLoop
import Sodium

// The methods that change who can get in, or what is on a chip.
extension VarlinkMethods {
  func enroll(_ call: Enroll) async throws -> Nothing {
    let request = try await admit(call.user)
    // A remote caller would enrol whoever happened to touch the reader.
    if let refusal = request.passwordOnly, !caller.isPrivileged { throw refusal }
    let present = try await readers(numbered: call.reader)
    guard let reader = present.first(where: request.canReach) else {
      throw Refusal(.readerUnavailable, "The reader is under the shut lid. Open it, and try again.")
    }
    let isAgreed = call.invalidate == true
    try authority.refuseLoss(by: .adding, for: request.owner, unless: isAgreed)
    let consent = try await authority.consent(
      from: caller, password: call.password, to: request, mayInvalidate: isAgreed)
    try await authority.enroll(call.finger, on: reader, style: .confirmed, with: consent)
    return Nothing()
  }

  func deleteFinger(_ call: DeleteFinger) async throws -> Deleted {
    let (owner, isAgreed) = (try owner(call.user), call.invalidate == true)
    func chosen() throws -> [EnrolledFinger] {
      try authority.credentials.of(owner).fingers.filter { [nil, $0.finger].contains(call.finger) }
    }
    // The password comes last, once nothing else stands in the way.
    try authority.refuseLoss(
      by: authority.change(deleting: chosen(), of: owner), for: owner, unless: isAgreed)
    let consent = try await consent(call.user, call.password, mayInvalidate: isAgreed)
    let entries = try chosen()
    guard !entries.isEmpty else {
      throw Refusal(
        .notFound, "\(owner.name) has no \(call.finger?.spoken ?? "finger") enrolled. See: biodctl status")
    }
    return Deleted(leftOnChip: try await authority.delete(entries, with: consent))
  }

  func setPasscode(_ call: SetPasscode) async throws -> Nothing {
    let passcode = try call.passcode.map(Passcode.init)
    let consent = try await consent(call.user, call.password)
    guard try passcode != nil || authority.credentials.of(consent.request.owner).hasPasscode else {
      throw Refusal(.notFound, "There is no passcode to remove.")
    }
    try await authority.setPasscode(passcode, with: consent)
    return Nothing()
  }

  func forget(_ call: Forget) async throws -> Deleted {
    let consent = try await consent(call.user, call.password)
    let name = consent.request.owner.name
    let found = try authority.store.vault.knows(user: name) || !FprintdPrints.users(named: name).isEmpty
    return Deleted(found: found, leftOnChip: try await authority.forget(with: consent))
  }

  func importPrint(_ call: ImportPrint) async throws -> Imported {
    try caller.requirePrivilege()
    let bytes = Base64.standard.decode(call.print) ?? []
    return Imported(
      isNew: try await authority.adopt(
        bytes, as: call.finger, with: consent(call.user, nil, mayInvalidate: call.invalidate == true)))
  }

  func removeFprintdPrints(_ call: RemoveFprintdPrints) async throws -> RemovedPrints {
    try caller.requirePrivilege()
    return RemovedPrints(
      users: try authority.removeFprintdPrints(of: call.user, by: caller, isAgreed: call.invalidate == true))
  }

  func reassign(_ call: Reassign) async throws -> Reassigned {
    try caller.requirePrivilege()
    let consent = try await consent(call.user, nil, mayInvalidate: call.invalidate == true)
    return Reassigned(from: try authority.reassign(from: call.from, with: consent).id)
  }

  func listChip(_ call: ListChip) async throws -> Chip {
    var prints: [ChipPrint] = []
    for reader in try await chipReaders(numbered: call.reader) {
      prints += try await authority.chips.list(on: reader, for: admit(nil))
    }
    return Chip(prints: prints)
  }

  func pruneChip(_ call: PruneChip) async throws -> Nothing {
    for reader in try await chipReaders(numbered: call.reader) {
      let request = try await admit(nil)
      let detail = "\(call.prints.count) asked for, \(request.detail)"
      try authority.store.audit.record(
        .chipPruned, user: request.owner.name, device: reader.identity, detail: detail)
      try await authority.chips.prune(Set(call.prints), on: reader, for: request)
    }
    return Nothing()
  }

  func clearChip(_ call: ClearChip) async throws -> Nothing {
    try caller.requirePrivilege()
    let clearable = try await readers(numbered: call.reader).filter(\.canClearPrints)
    guard let reader = clearable.first else {
      throw Refusal(.notFound, "No reader here has a chip that can be cleared.")
    }
    guard clearable.count == 1 else {
      throw Refusal(.invalidInput, "Several readers have chips. Name one with --reader; see: biodctl status")
    }
    let request = try await admit(nil)
    try await authority.chips.clear(reader, for: request) {
      try authority.store.audit.record(
        .chipPruned, user: request.owner.name, device: reader.identity, detail: "all, \(request.detail)")
    }
    return Nothing()
  }

  private func consent(_ user: String?, _ password: String?, mayInvalidate: Bool = false) async throws
    -> Consent
  {
    try await authority.readers.waitUntilFound()
    return try await authority.consent(
      from: caller, password: password, to: admit(user), mayInvalidate: mayInvalidate)
  }

  private func chipReaders(numbered number: Int?) async throws -> [Reader] {
    try caller.requirePrivilege()
    let listing = try await readers(numbered: number).filter(\.canListPrints)
    guard !listing.isEmpty else {
      throw Refusal(
        .notFound,
        "No reader here has a chip that can list its prints. To empty one, see: biodctl chip clear --help")
    }
    return listing
  }

  private func readers(numbered number: Int?) async throws -> [Reader] {
    try await authority.readers.waitUntilFound()
    let readers = authority.readers.present.filter { [nil, $0.number].contains(number) }
    guard !readers.isEmpty else {
      let cause =
        number.map { "There is no reader \($0)" } ?? "Biometric authentication not available on this device"
      throw Refusal(.readerUnavailable, "\(cause). See: biodctl doctor")
    }
    return readers
  }
}
