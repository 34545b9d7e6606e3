import BiodAuthCore
import BiodBiometricBridge
import BiodEnrollment
import BiodEventLoop
import BiodFprint
import BiodPosix
import BiodProtocol

/// A change of fingers that invalidates items with the `finger` policy. The raw value starts a sentence.
enum FingerChange: String {
  case adding = "A new finger"
  case deletingLast = "Deleting the last finger"
}

// Enrolling and deleting fingers.
extension Authority {
  private static let enrolmentLimit = Duration.seconds(300)

  package func enroll(_ call: Enroll, for caller: Caller) async throws -> Nothing {
    let request = try await admit(caller, for: call.user)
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
    let (owner, isAgreed) = (try owner(named: call.user, for: caller), call.invalidate == true)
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
    if let refusal = request.passwordOnly, !caller.isPrivileged { throw refusal }
  }

  func enroll(_ finger: Finger, on reader: Reader, style: FingerEnrolment.Style, with consent: Consent)
    async throws
  {
    let request = consent.request
    let enrolment = FingerEnrolment(of: finger, on: reader, style: style, for: request)
    try await audited(request) { [self] in
      try await stopWatcher.cancellingIfStopped(request) { [self] in
        try await withDeadline(Self.enrolmentLimit) { [self] in
          try await enrolment.run(
            at: readers, beside: credentials.of(request.owner).fingers,
            forget: { [self] in try await remove([$0], with: consent) },
            save: { [self] in try await add($0, as: finger, with: consent, detail: request.detail) })
        }
      }
    }
  }

  /// What a change would cost this user, as a sentence. Nil if it would cost nothing.
  func warning(of change: FingerChange?, for owner: Owner) throws -> String? {
    guard let change else { return nil }
    let items =
      try signer.fingerKeys(of: owner).map { "key \($0)" }
      + keychain.fingerSecrets(of: owner).map { "secret \($0)" }
    return items.isEmpty ? nil : "\(change.rawValue) makes these unusable for good: \(items.abridged)."
  }

  /// Nil if a finger would be left.
  func change(deleting entries: [EnrolledFinger], of owner: Owner) throws -> FingerChange? {
    try !entries.isEmpty && credentials.of(owner).fingers.allSatisfy(entries.contains) ? .deletingLast : nil
  }

  func refuseLoss(by change: FingerChange?, for owner: Owner, unless isAgreed: Bool) throws {
    if !isAgreed, let warning = try warning(of: change, for: owner) {
      throw Refusal(.wouldInvalidate, warning)
    }
  }

  /// Returns how many of them stayed on a chip. The store goes first, so they stop working regardless.
  func delete(_ entries: [EnrolledFinger], with consent: Consent) async throws -> Int {
    try await remove(entries, with: consent)
    return await chips.erase(entries, for: consent.request)
  }

  private func remove(_ entries: [EnrolledFinger], with consent: Consent) async throws {
    let owner = consent.request.owner
    if try change(deleting: entries, of: owner) != nil { try await invalidateMostSecrets(with: consent) }
    let change = try change(deleting: entries, of: owner)
    try refuseLoss(by: change, for: owner, unless: consent.mayInvalidate)
    try store.durably {
      try credentials.remove(entries, of: owner, detail: consent.request.detail)
      if change != nil { try invalidateFingerItems(of: owner) }
    }
  }

  /// An item may have been made since the person was asked, so this looks again.
  func add(_ print: Print, as finger: Finger, with consent: Consent, detail: String) async throws {
    let owner = consent.request.owner
    try await invalidateMostSecrets(with: consent)
    try refuseLoss(by: .adding, for: owner, unless: consent.mayInvalidate)
    try store.durably {
      try signer.createDeviceKey(for: owner)
      try invalidateFingerItems(of: owner)
      try credentials.add(print, as: finger, for: owner, detail: detail)
    }
  }

  private func invalidateMostSecrets(with consent: Consent) async throws {
    let owner = consent.request.owner
    guard consent.mayInvalidate, try !keychain.fingerSecrets(of: owner).isEmpty else { return }
    let kind = keychain.fingerKind
    let steps = try await plan(over: [owner]) { Steps($0.filter { $0.kind == kind }) }
    try await take(steps) { [keychain] in
      try keychain.auditInvalidation(of: steps.records.map(\.name), of: owner)
    } change: { [store] in
      try $0.forEach(store.vault.remove)
    }
  }

  private func invalidateFingerItems(of owner: Owner) throws {
    try signer.invalidateFingerKeys(of: owner)
    try keychain.invalidateFingerSecrets(of: owner)
    windows.close(of: owner)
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
