import BiodAuthCore
import BiodBiometricBridge
import BiodEnrollment
import BiodEventLoop
import BiodProtocol

/// Listing and deleting the prints on readers' chips. Only root may.
@Loop package struct ChipManagement {
  let readers: Readers
  let chips: Chips
  let audit: AuditLog

  package func listChip(_ call: ListChip, for caller: Caller) async throws -> Chip {
    var prints: [ChipPrint] = []
    for reader in try await chipReaders(numbered: call.reader, for: caller) {
      prints += try await chips.list(on: reader) { caller.isStopped }
    }
    return Chip(prints: prints)
  }

  package func pruneChip(_ call: PruneChip, for caller: Caller) async throws -> Nothing {
    let root = try await caller.asAdministrator()
    for reader in try await chipReaders(numbered: call.reader, for: caller) {
      let detail: AuditDetail = "\(call.prints.count) asked for, \(root.detail)"
      try audit.record(.chipPruned, user: root.name, device: reader.identity, detail: detail)
      try await chips.prune(Set(call.prints), on: reader) { caller.isStopped }
    }
    return Nothing()
  }

  package func clearChip(_ call: ClearChip, for caller: Caller) async throws -> Nothing {
    let root = try await caller.asAdministrator()
    let clearable = try await readers.present(numbered: call.reader).filter(\.canClearPrints)
    guard let reader = clearable.first else {
      throw Refusal(.notFound, "No reader here has a chip that can be cleared.")
    }
    guard clearable.count == 1 else {
      throw Refusal(.invalidInput, "Several readers have chips. Name one with --reader; see: biodctl status")
    }
    try await chips.clear(reader, isCallerStopped: { caller.isStopped }) {
      try audit.record(.chipPruned, user: root.name, device: reader.identity, detail: "all, \(root.detail)")
    }
    return Nothing()
  }

  package func listUnusableFingers(_ call: ListUnusableFingers, for caller: Caller) async throws
    -> UnusableFingers
  {
    try caller.requirePrivilege()
    try await readers.waitUntilFound()
    return UnusableFingers(fingers: try await chips.unusableFingers { caller.isStopped })
  }

  private func chipReaders(numbered number: Int?, for caller: Caller) async throws -> [Reader] {
    try caller.requirePrivilege()
    let listing = try await readers.present(numbered: number).filter(\.canListPrints)
    guard !listing.isEmpty else {
      throw Refusal(
        .notFound,
        "No reader here has a chip that can list its prints. To empty one, see: biodctl chip clear --help")
    }
    return listing
  }
}
