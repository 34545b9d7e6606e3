import BiodAuthCore
import BiodBiometricBridge
import BiodEventLoop
import BiodPosix
import BiodProtocol
import BiodSodium

/// The prints on readers' own chips. Another system may share a chip, so a print leaves it only when
/// someone has asked for that very print to go, or for all of them.
@Loop package struct Chips {
  package typealias IsStopped = @Loop () -> Bool

  private static let patience = Duration.seconds(10)

  private let readers: Readers
  private let credentials: CredentialStore
  private let displaced: DisplacedPrints

  package init(readers: Readers, credentials: CredentialStore, displaced: DisplacedPrints) {
    (self.readers, self.credentials, self.displaced) = (readers, credentials, displaced)
  }

  /// Deletes the chips' copies of fingers that have left the store. Returns how many are still there.
  package func erase(_ entries: [EnrolledFinger], isCallerStopped: @escaping IsStopped) async -> Int {
    var left = 0
    for reader in readers.known where reader.storesPrints {
      for entry in entries where entry.reader == reader.identity {
        do {
          guard let print = entry.print else { throw ReaderError.notOnChip }
          try await use(reader, isCallerStopped: isCallerStopped) { try await $0.deleteFromChip(print) }
        } catch {
          left += 1
        }
      }
    }
    return left
  }

  /// What this store has put on the chips that are here, for a restore to pass on as displaced.
  package func printsOfStore() async throws -> [[UInt8]] {
    let chips = readers.known.filter(\.storesPrints).map(\.identity)
    var prints = try displaced.all()
    for (index, owner) in try (chips.isEmpty ? [] : credentials.owners()).enumerated() {
      prints += try credentials.of(owner).fingers.filter { chips.contains($0.reader) }.compactMap(
        \.print?.bytes)
      if index % 32 == 31 { try await giveWay() }
    }
    return prints
  }

  /// Before an enrolment, deletes the user's displaced prints, unless the restore brought the same ones.
  package func eraseDisplaced(of owner: Owner, on reader: Reader, isCallerStopped: @escaping IsStopped)
    async throws
  {
    for bytes in try displaced.all() {
      guard let facts = try await readers.describe(bytes), facts.reader == reader.identity,
        owner.isNamed(facts.user)
      else { continue }
      if try await !enrolled(on: reader).contains(where: { facts.isSame(as: $0.facts) }) {
        let print = Print(bytes, for: facts.reader)
        do {
          try await use(reader, isCallerStopped: isCallerStopped) { try await $0.deleteFromChip(print) }
        } catch let error as ReaderError {
          // The enrolment may do without, and says so if it cannot.
          guard error == .notOnChip else { continue }
        }
      }
      try displaced.remove(bytes)
    }
  }

  package func list(on reader: Reader, isCallerStopped: @escaping IsStopped) async throws -> [ChipPrint] {
    try await use(reader, isCallerStopped: isCallerStopped) { try await survey(reader, $0).map(\.entry) }
  }

  /// The fingers that no reader here is known to match, and why.
  package func unusableFingers(isCallerStopped: @escaping IsStopped) async throws -> [UnusableFinger] {
    var onChips: [String: [ChipPrint]] = [:]
    for reader in readers.present where reader.canListPrints {
      if let prints = try? await list(on: reader, isCallerStopped: isCallerStopped) {
        onChips[reader.identity, default: []] += prints
      }
    }
    func obstacle(to entry: EnrolledFinger, of owner: Owner) -> String? {
      guard let reader = readers.present.first(where: { $0.identity == entry.reader }) else {
        return "its reader (\(entry.reader)) is not here"
      }
      guard reader.storesPrints else { return nil }
      guard let prints = onChips[entry.reader] else {
        return "it is kept on a chip, and works only if this is that same reader"
      }
      let isThere = prints.contains { $0.finger == entry.finger && $0.user.map(owner.isNamed) == true }
      return isThere ? nil : "it is not on this reader's chip"
    }
    var unusable: [UnusableFinger] = []
    for (index, owner) in try credentials.owners().enumerated() {
      unusable += try credentials.of(owner).fingers.compactMap { entry in
        obstacle(to: entry, of: owner).map {
          UnusableFinger(user: owner.name, finger: entry.finger, reason: $0)
        }
      }
      if index % 32 == 31 { try await giveWay() }
    }
    return unusable
  }

  /// Deletes the prints with these ids, except any that a user has enrolled.
  package func prune(_ ids: Set<String>, on reader: Reader, isCallerStopped: @escaping IsStopped) async throws
  {
    try await use(reader, isCallerStopped: isCallerStopped) { device in
      for (print, entry) in try await survey(reader, device) where entry.user == nil && ids.contains(entry.id)
      {
        try await device.deleteFromChip(print)
      }
    }
  }

  /// Deletes every print, unless a user has enrolled one. It is all that can be done for a chip that cannot list.
  package func clear(
    _ reader: Reader, isCallerStopped: @escaping IsStopped, recording: @escaping @Loop () throws -> Void
  )
    async throws
  {
    try await use(reader, isCallerStopped: isCallerStopped) { device in
      if let (owner, entry) = try credentials.allFingers().first(where: { $0.entry.reader == reader.identity }
      ) {
        let isCurrent = try await onOwnThread { owner.isCurrent }
        let remedy =
          "sudo biodctl "
          + (isCurrent ? "delete \(entry.finger.rawValue)" : "forget --from \(owner.id)")
          + " --user \(owner.name)"
        throw Refusal(.alreadyEnrolled, "Fingers are enrolled on this reader. Delete each first: \(remedy)")
      }
      try recording()  // First, since a wipe goes on even if nobody waits for it.
      try await device.clearChip()
    }
  }

  private func survey(_ reader: Reader, _ device: ReaderDevice) async throws -> [(
    print: Print, entry: ChipPrint
  )] {
    let (onChip, enrolled) = (try await device.printsOnChip(), try await enrolled(on: reader))
    var found: [(Print, ChipPrint)] = []
    for print in onChip {
      guard let facts = try await readers.describe(print.bytes) else { continue }
      let match = enrolled.first { facts.isSame(as: $0.facts) }
      let id = sha256(print.bytes).prefix(4).map { String(256 + Int($0), radix: 16).dropFirst() }.joined()
      let label = [facts.user, facts.label].filter { !$0.isEmpty }.joined(separator: ", ")
      let entry = ChipPrint(
        id: id, reader: reader.number, label: label, user: match?.owner.name, finger: match?.finger)
      found.append((print, entry))
    }
    return found
  }

  private func enrolled(on reader: Reader) async throws -> [(
    owner: Owner, finger: Finger, facts: PrintFacts?
  )] {
    var found: [(Owner, Finger, PrintFacts?)] = []
    for (owner, entry) in try credentials.allFingers() where entry.reader == reader.identity {
      found.append((owner, entry.finger, try await readers.describe(entry.print?.bytes ?? [])))
    }
    return found
  }

  private func use<Value: Sendable>(
    _ reader: Reader, isCallerStopped: @escaping IsStopped,
    _ body: @escaping @Loop (ReaderDevice) async throws -> Value
  ) async throws -> Value {
    let turn = Turn(nil, at: readers, isCallerStopped: isCallerStopped) { _ in }
    defer { turn.end() }
    return try await withDeadline(Self.patience) { try await turn.run(on: reader, body) }
  }
}
