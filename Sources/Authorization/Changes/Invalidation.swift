import BiodAuthCore
import BiodEnrollment
import BiodEventLoop
import BiodPosix
import BiodProtocol

/// A change of fingers that invalidates items with the `finger` policy. The raw value starts a sentence.
enum FingerChange: String {
  case adding = "A new finger"
  case deletingLast = "Deleting the last finger"
}

// What a change of fingers does to keys and secrets with the finger policy.
extension Authority {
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

  func invalidateFingerItems(of owner: Owner) throws {
    try signer.invalidateFingerKeys(of: owner)
    try keychain.invalidateFingerSecrets(of: owner)
  }

  /// Invalidates most of many secrets, and then makes the change that invalidates the rest. With no `entries` to
  /// delete, that change adds a finger.
  func invalidateInSteps(
    with consent: Consent, deleting entries: [EnrolledFinger]? = nil,
    finish: @escaping @Loop () throws -> Void
  ) async throws {
    let owner = consent.request.owner
    try await make(
      LongChange(
        plan: { [self] in
          if let entries, try change(deleting: entries, of: owner) == nil { return Steps() }
          return try await stepsToInvalidate(with: consent)
        },
        begin: { [keychain] in try keychain.auditInvalidation(beginningWith: $0.names, of: owner) },
        step: { [store] in try $0.forEach(store.vault.remove) }, finish: finish))
  }

  func stepsToInvalidate(with consent: Consent) async throws -> Steps {
    let (owner, kind) = (consent.request.owner, keychain.fingerKind)
    guard consent.mayInvalidate, try !keychain.fingerSecrets(of: owner).isEmpty else { return Steps() }
    return try await steps(over: [owner]) { $0.filter { $0.kind == kind } }
  }
}
