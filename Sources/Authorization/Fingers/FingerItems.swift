import BiodAuthCore
import BiodEnrollment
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
    let items = try handover.fingerItems(of: owner)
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
}
