import BiodAuthCore
import BiodBiometricBridge
import BiodEventLoop
import BiodFprint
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
          guard let print = entry.print.flatMap({ Print(serialized: $0) }) else {
            throw ReaderError.notOnChip
          }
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
      prints += try credentials.of(owner).fingers.filter { chips.contains($0.reader) }.compactMap(\.print)
      if index % 32 == 31 { try await giveWay() }
    }
    return prints
  }

  /// Before an enrolment, deletes the user's displaced prints, unless the restore brought the same ones.
  package func eraseDisplaced(of owner: Owner, on reader: Reader, isCallerStopped: @escaping IsStopped)
    async throws
  {
    for bytes in try displaced.all() {
      guard let print = Print(serialized: bytes), print.reader == reader.identity,
        owner.isNamed(print.user)
      else { continue }
      if try !enrolled(on: reader).contains(where: { $0.print.isSame(as: print) }) {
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
    let onChip = try await device.printsOnChip()
    let enrolled = try enrolled(on: reader)
    return try onChip.map { print in
      let match = enrolled.first { $0.print.isSame(as: print) }
      let id = sha256(try print.serialized()).prefix(4).map { String(256 + Int($0), radix: 16).dropFirst() }
        .joined()
      let label = [print.user, print.label].filter { !$0.isEmpty }.joined(separator: ", ")
      return (
        print,
        ChipPrint(id: id, reader: reader.number, label: label, user: match?.owner.name, finger: match?.finger)
      )
    }
  }

  private func enrolled(on reader: Reader) throws -> [(owner: Owner, finger: Finger, print: Print)] {
    try credentials.allFingers().filter { $0.entry.reader == reader.identity }.compactMap { owner, entry in
      entry.print.flatMap { Print(serialized: $0) }.map { (owner, entry.finger, $0) }
    }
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
