import BiodAuthCore
import BiodBiometricBridge
import BiodEventLoop
import BiodProtocol

/// Enrols one finger on one reader. Until it has succeeded, nothing that was there has changed, but for
/// the old print of that very finger on a chip that cannot hold it twice.
@Loop package struct FingerEnrolment {
  package enum Style {
    /// Ends with a touch that must match, since a small image can enrol and then never match itself.
    case confirmed
    /// For fprintd's clients, which count the touches: one more on a reader that can identify, and no other.
    case counted
  }

  private let finger: Finger
  private let reader: Reader
  private let style: Style
  private let owner: Owner
  private let tell: @Loop (Notice) -> Void

  package init(
    of finger: Finger, on reader: Reader, style: Style, for owner: Owner,
    tell: @escaping @Loop (Notice) -> Void
  ) {
    (self.finger, self.reader, self.style, self.owner, self.tell) = (finger, reader, style, owner, tell)
  }

  /// `fingers` are those that the user has already, and `forget` is told of one that has had to leave the chip.
  /// If `save` fails, the new print leaves the chip too.
  package func run(
    in turn: Turn, beside fingers: [EnrolledFinger],
    forget: @escaping @Loop (EnrolledFinger) throws -> Void,
    save: @escaping @Loop (Print) async throws -> Void
  ) async throws {
    let enrolled = fingers.filter { $0.reader == reader.identity }
    let old = enrolled.first { $0.finger == finger }
    var replaced = old?.print
    // fprintd's clients enrol a finger again without deleting it first.
    let rivals = enrolled.filter { style == .confirmed || $0.finger != finger || reader.refusesDuplicates }
    let print = try await turn.run(on: reader) { device in
      let print = try await scan(on: device, unlike: rivals) { twin in
        guard style == .counted, let old, replaced == twin else {
          let name = Phrase(
            forTerminal: ", as \(enrolled.first { $0.print == twin }?.finger.rawValue ?? "another finger")")
          throw Refusal(
            .alreadyEnrolled,
            Phrase("This finger is already enrolled\(name). Use another, or delete it first."))
        }
        try await uncancellable { try await device.deleteFromChip(twin) }
        replaced = nil
        try forget(old)
      }
      do {
        if style == .confirmed { try await confirm(print, on: device) }
        try await save(print)
      } catch {
        await discard(print, on: device)
        throw error
      }
      return print
    }
    guard let replaced, reader.storesPrints else { return }
    try? await turn.run(on: reader) { device in
      // A chip may have given the new print the old one's place.
      let (old, new) = try await (device.describe(replaced), device.describe(print))
      if old?.isSame(as: new) == false { await discard(replaced, on: device) }
    }
  }

  /// If the first touch is one of `others`, `makeWay` must remove that print or throw.
  private func scan(
    on device: ReaderDevice, unlike others: [EnrolledFinger], makeWay: (Print) async throws -> Void
  ) async throws -> Print {
    let checks = style == .counted ? reader.canIdentify : !others.isEmpty
    let before = checks ? 1 : 0
    var total: Int { before + reader.enrollStages + (style == .confirmed ? 1 : 0) }
    tell(.touch(finger, isSwipe: reader.isSwipe))
    tell(.stage(done: 0, total: total))
    if checks {
      // One that another libfprint made, and that this one cannot read, is no twin.
      var readable: [Print] = []
      for print in others.compactMap(\.print) where try await device.describe(print) != nil {
        readable.append(print)
      }
      do {
        if let twin = try await match(readable, on: device) { try await makeWay(twin) }
      } catch ReaderError.notOnChip {
        // A print that the chip does not have, as after a restore from another machine, is no twin.
      }
      tell(.stage(done: 1, total: total))
    }
    let print = try await device.enroll(fingerNumber: finger.number, user: owner.name) {
      done, advice in
      if let advice { return tell(.badScan(advice)) }
      // Some drivers do not report the last stage, and some report more than they announced.
      if done < reader.enrollStages { tell(.stage(done: before + done, total: total)) }
    }
    if style == .confirmed { tell(.stage(done: total - 1, total: total)) }
    return print
  }

  private func confirm(_ print: Print, on device: ReaderDevice) async throws {
    for tries in 1...3 {
      if try await match([print], on: device) != nil { return }
      if tries < 3 { tell(.wrongFinger) }
    }
    throw Refusal(
      .wrongFinger,
      Phrase("The new print did not match, so it was not kept. Enrol again, covering more of the reader."))
  }

  /// Listens until there is a good scan.
  private func match(_ gallery: [Print], on device: ReaderDevice) async throws -> Print? {
    while true {
      var touch: Touch?
      try await device.match(gallery) { touch = $0 }
      switch touch {
      case .match(let print): return print
      case .badScan(let advice): tell(.badScan(advice))
      case .noMatch, nil: return nil
      }
    }
  }

  /// If this fails the print is only stale, and `biodctl chip prune` removes it.
  private func discard(_ print: Print, on device: ReaderDevice) async {
    guard reader.storesPrints else { return }
    try? await uncancellable { try await device.deleteFromChip(print) }
  }
}
