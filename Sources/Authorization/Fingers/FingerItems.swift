import BiodAuthCore
import BiodChallengeSigner
import BiodEventLoop
import BiodProtocol

/// The keys and secrets with the `finger` policy, and what a change of fingers does to them.
@Loop struct FingerItems {
  /// One that invalidates them. The raw value starts a sentence.
  enum Change: String {
    case adding = "A new finger"
    case deletingLast = "Deleting the last finger"
  }

  let signer: ChallengeSigner
  let keychain: Keychain

  /// Those that are still usable.
  func names(of owner: Owner) throws -> [String] {
    try signer.fingerKeys(of: owner).map { "key \($0)" }
      + keychain.fingerSecrets(of: owner).map { "secret \($0)" }
  }

  /// Call this in a transaction.
  func invalidate(of owner: Owner) throws {
    try signer.invalidateFingerKeys(of: owner)
    try keychain.invalidateFingerSecrets(of: owner)
  }

  /// What a change would cost this user, as a sentence. Nil if it would cost nothing.
  func warning(of change: Change?, for owner: Owner) throws -> String? {
    guard let change, case let items = try names(of: owner), !items.isEmpty else { return nil }
    return "\(change.rawValue) makes these unusable for good: \(items.abridged)."
  }

  func refuseLoss(by change: Change?, for owner: Owner, unless isAgreed: Bool) throws {
    if !isAgreed, let warning = try warning(of: change, for: owner) {
      throw Refusal(.wouldInvalidate, warning)
    }
  }
}
