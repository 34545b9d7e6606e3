import BiodAuthCore
import BiodBiometricBridge
import BiodChallengeSigner
import BiodEnrollment
import BiodEventLoop
import BiodProtocol

/// Enrolling and deleting fingers.
@Loop package struct Fingers {
  let approver: Approver
  let credentials: CredentialStore
  let signer: ChallengeSigner
  let items: FingerItems
  let readers: Readers
  let chips: Chips
  let store: Store

  package func enroll(_ call: Enroll, for caller: Caller) async throws -> Nothing {
    let request = try await approver.admit(caller, for: call.user, to: Intent(isEnrolment: true))
    // A remote caller would enrol whoever happened to touch the reader.
    if let refusal = request.standing.passwordOnly, !caller.isPrivileged { throw refusal }
    let present = try await readers.present(numbered: call.reader)
    guard let reader = present.first(where: request.canReach) else {
      throw Refusal(.readerUnavailable, Phrase("The reader is under the shut lid. Open it, and try again."))
    }
    let isAgreed = call.invalidate == true
    try items.refuseLoss(by: .adding, for: request.owner, unless: isAgreed)
    let consent = try await approver.consent(
      from: caller, password: call.password, to: request, mayInvalidate: isAgreed)
    try await enroll(call.finger, on: reader, style: .confirmed, with: consent)
    return Nothing()
  }

  package func deleteFinger(_ call: DeleteFinger, for caller: Caller) async throws -> Deleted {
    let (owner, isAgreed) = (try await approver.owner(named: call.user, for: caller), call.invalidate == true)
    func chosen() throws -> [EnrolledFinger] {
      try credentials.of(owner).fingers.filter { [nil, $0.finger].contains(call.finger) }
    }
    // The password is checked last, so that nobody types it for a change that is then refused.
    try items.refuseLoss(by: changeOfItems(deleting: chosen(), of: owner), for: owner, unless: isAgreed)
    try await readers.waitUntilFound()
    let consent = try await approver.consent(
      from: caller, password: call.password, for: call.user, mayInvalidate: isAgreed)
    let entries = try chosen()
    guard !entries.isEmpty else {
      throw Refusal(
        .notFound, "\(owner.name) has no \(call.finger?.spoken ?? "finger") enrolled. See: biodctl status")
    }
    return Deleted(leftOnChip: try await delete(entries, with: consent))
  }

  func enroll(_ finger: Finger, on reader: Reader, style: FingerEnrolment.Style, with consent: Consent)
    async throws
  {
    let request = consent.request
    try await chips.eraseDisplaced(of: request.owner, on: reader, isCallerStopped: request.isCallerStopped)
    do {
      try await approver.stopWatcher.cancellingIfStopped(request) {
        try await withDeadline(request.deadline) {
          try await scan(finger, on: reader, style: style, with: consent)
        }
      }
    } catch {
      try approver.record(error, of: request)
      throw error
    }
  }

  private func scan(_ finger: Finger, on reader: Reader, style: FingerEnrolment.Style, with consent: Consent)
    async throws
  {
    let request = consent.request
    let enrolment = FingerEnrolment(
      of: finger, on: reader, style: style, for: request.owner, tell: request.tell)
    let turn = Turn(request.claimant, at: readers, isCallerStopped: request.isCallerStopped) { _ in }
    defer { turn.end() }
    try await enrolment.run(in: turn, beside: credentials.of(request.owner).fingers) { old in
      try remove([old], with: consent)
    } save: { print in
      // A finger that was saved for a deleted account would log in a namesake.
      _ = try await request.lookAgain()
      try add(print, as: finger, with: consent, detail: request.detail)
    }
  }

  /// Nil if a finger would be left.
  func changeOfItems(deleting entries: [EnrolledFinger], of owner: Owner) throws -> FingerItems.Change? {
    try !entries.isEmpty && credentials.of(owner).fingers.allSatisfy(entries.contains) ? .deletingLast : nil
  }

  /// Returns how many of them stayed on a chip. The store goes first, so they stop working regardless.
  func delete(_ entries: [EnrolledFinger], with consent: Consent) async throws -> Int {
    try remove(entries, with: consent)
    return await chips.erase(entries, isCallerStopped: consent.request.isCallerStopped)
  }

  private func remove(_ entries: [EnrolledFinger], with consent: Consent) throws {
    let owner = consent.request.owner
    let change = try changeOfItems(deleting: entries, of: owner)
    try items.refuseLoss(by: change, for: owner, unless: consent.mayInvalidate)
    try store.durably {
      try credentials.remove(entries, of: owner, detail: consent.request.detail)
      if change != nil { try items.invalidate(of: owner) }
    }
  }

  /// An item may have been made since the person was asked, so this looks again.
  func add(_ print: Print, as finger: Finger, with consent: Consent, detail: AuditDetail) throws {
    let owner = consent.request.owner
    try items.refuseLoss(by: .adding, for: owner, unless: consent.mayInvalidate)
    try store.durably {
      try signer.createDeviceKey(for: owner)
      try items.invalidate(of: owner)
      try credentials.add(print, as: finger, for: owner, detail: detail)
    }
  }
}

extension Readers {
  func present(numbered number: Int?) async throws -> [Reader] {
    try await waitUntilFound()
    let chosen = present.filter { [nil, $0.number].contains(number) }
    guard !chosen.isEmpty else {
      let cause =
        number.map { Phrase("There is no reader \($0).") }
        ?? Phrase("Biometric authentication not available on this device.")
      throw Refusal(.readerUnavailable, cause.advising("See: biodctl doctor"))
    }
    return chosen
  }
}
