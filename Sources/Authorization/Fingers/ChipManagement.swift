import BiodBiometricBridge
import BiodEnrollment
import BiodProtocol

// Listing and deleting the prints on readers' chips. Only root may.
extension Authority {
  var chips: Chips { Chips(readers: readers, credentials: credentials, displaced: DisplacedPrints(store)) }

  package func listChip(_ call: ListChip, for caller: Caller) async throws -> Chip {
    var prints: [ChipPrint] = []
    for reader in try await chipReaders(numbered: call.reader, for: caller) {
      prints += try await chips.list(on: reader, for: admit(caller, for: nil))
    }
    return Chip(prints: prints)
  }

  package func pruneChip(_ call: PruneChip, for caller: Caller) async throws -> Nothing {
    for reader in try await chipReaders(numbered: call.reader, for: caller) {
      let request = try await admit(caller, for: nil)
      let detail = "\(call.prints.count) asked for, \(request.detail)"
      try store.audit.record(
        .chipPruned, user: request.owner.name, device: reader.identity, detail: detail)
      try await chips.prune(Set(call.prints), on: reader, for: request)
    }
    return Nothing()
  }

  package func clearChip(_ call: ClearChip, for caller: Caller) async throws -> Nothing {
    try caller.requirePrivilege()
    let clearable = try await presentReaders(numbered: call.reader).filter(\.canClearPrints)
    guard let reader = clearable.first else {
      throw Refusal(.notFound, "No reader here has a chip that can be cleared.")
    }
    guard clearable.count == 1 else {
      throw Refusal(.invalidInput, "Several readers have chips. Name one with --reader; see: biodctl status")
    }
    let request = try await admit(caller, for: nil)
    try await chips.clear(reader, for: request) { [store] in
      try store.audit.record(
        .chipPruned, user: request.owner.name, device: reader.identity, detail: "all, \(request.detail)")
    }
    return Nothing()
  }

  package func listUnusableFingers(_ call: ListUnusableFingers, for caller: Caller) async throws
    -> UnusableFingers
  {
    try caller.requirePrivilege()
    try await readers.waitUntilFound()
    return UnusableFingers(fingers: try await chips.unusableFingers(for: admit(caller, for: nil)))
  }

  private func chipReaders(numbered number: Int?, for caller: Caller) async throws -> [Reader] {
    try caller.requirePrivilege()
    let listing = try await presentReaders(numbered: number).filter(\.canListPrints)
    guard !listing.isEmpty else {
      throw Refusal(
        .notFound,
        "No reader here has a chip that can list its prints. To empty one, see: biodctl chip clear --help")
    }
    return listing
  }
}
