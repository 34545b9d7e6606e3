import BiodAuthCore
import BiodBiometricBridge
import BiodEnrollment
import BiodEventLoop
import BiodFprint
import BiodPosix
import BiodProtocol

// Enrolling and deleting fingers.
extension Authority {
  package func enroll(_ call: Enroll, for caller: Caller) async throws -> Nothing {
    let request = try await admit(caller, for: call.user, to: Intent(isEnrolment: true))
    try requireLocal(caller, toEnrolFor: request)
    let present = try await presentReaders(numbered: call.reader)
    guard let reader = present.first(where: request.canReach) else {
      throw Refusal(.readerUnavailable, "The reader is under the shut lid. Open it, and try again.")
    }
    let isAgreed = call.invalidate == true
    try refuseLoss(by: .adding, for: request.owner, unless: isAgreed)
    let consent = try await consent(
      from: caller, password: call.password, to: request, mayInvalidate: isAgreed)
    try await enroll(call.finger, on: reader, style: .confirmed, with: consent)
    return Nothing()
  }

  package func deleteFinger(_ call: DeleteFinger, for caller: Caller) async throws -> Deleted {
    let (owner, isAgreed) = (try await owner(named: call.user, for: caller), call.invalidate == true)
    func chosen() throws -> [EnrolledFinger] {
      try credentials.of(owner).fingers.filter { [nil, $0.finger].contains(call.finger) }
    }
    // The password is checked last, so that nobody types it for a change that is then refused.
    try refuseLoss(
      by: change(deleting: chosen(), of: owner), for: owner, unless: isAgreed)
    let consent = try await consent(
      from: caller, password: call.password, for: call.user, mayInvalidate: isAgreed)
    let entries = try chosen()
    guard !entries.isEmpty else {
      throw Refusal(
        .notFound, "\(owner.name) has no \(call.finger?.spoken ?? "finger") enrolled. See: biodctl status")
    }
    return Deleted(leftOnChip: try await delete(entries, with: consent))
  }

  /// A remote caller would enrol whoever happened to touch the reader.
  private func requireLocal(_ caller: Caller, toEnrolFor request: Request) throws {
    if let refusal = request.standing.passwordOnly, !caller.isPrivileged { throw refusal }
  }

  func enroll(_ finger: Finger, on reader: Reader, style: FingerEnrolment.Style, with consent: Consent)
    async throws
  {
    let request = consent.request
    let enrolment = FingerEnrolment(of: finger, on: reader, style: style, for: request)
    try await chips.eraseDisplaced(on: reader, for: request)
    try await approvals.audited(request) { [self] in
      try await approvals.stopWatcher.cancellingIfStopped(request) { [self] in
        try await withDeadline(request.deadline) { [self] in
          try await enrolment.run(
            at: readers, beside: credentials.of(request.owner).fingers,
            forget: { [self] in try remove([$0], with: consent) },
            save: { [self] in try add($0, as: finger, with: consent, detail: request.detail) })
        }
      }
    }
  }

  /// Returns how many of them stayed on a chip. The store goes first, so they stop working regardless.
  func delete(_ entries: [EnrolledFinger], with consent: Consent) async throws -> Int {
    try remove(entries, with: consent)
    return await chips.erase(entries, for: consent.request)
  }

  private func remove(_ entries: [EnrolledFinger], with consent: Consent) throws {
    let owner = consent.request.owner
    let change = try change(deleting: entries, of: owner)
    try refuseLoss(by: change, for: owner, unless: consent.mayInvalidate)
    try store.durably {
      try credentials.remove(entries, of: owner, detail: consent.request.detail)
      if change != nil { try handover.invalidateFingerItems(of: owner) }
    }
  }

  /// An item may have been made since the person was asked, so this looks again.
  func add(_ print: Print, as finger: Finger, with consent: Consent, detail: String) throws {
    let owner = consent.request.owner
    try refuseLoss(by: .adding, for: owner, unless: consent.mayInvalidate)
    try store.durably {
      try signer.createDeviceKey(for: owner)
      try handover.invalidateFingerItems(of: owner)
      try credentials.add(print, as: finger, for: owner, detail: detail)
    }
  }

  func presentReaders(numbered number: Int?) async throws -> [Reader] {
    try await readers.waitUntilFound()
    let chosen = readers.present.filter { [nil, $0.number].contains(number) }
    guard !chosen.isEmpty else {
      let cause =
        number.map { "There is no reader \($0)" } ?? "Biometric authentication not available on this device"
      throw Refusal(.readerUnavailable, "\(cause). See: biodctl doctor")
    }
    return chosen
  }
}
