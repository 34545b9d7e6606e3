import BiodAuthCore
import BiodChallengeSigner
import BiodEventLoop
import BiodProtocol

/// The keys and secrets with the `finger` policy, and what a change of fingers does to them.
@Loop struct FingerItems {
  /// One that invalidates them.
  enum Change {
    case adding, deletingLast
  }

  /// What a change would cost.
  struct Loss {
    let change: Change
    let items: Phrase

    var warning: Phrase {
      switch change {
      case .adding: Phrase("A new finger makes these unusable for good: \(items).")
      case .deletingLast: Phrase("Deleting the last finger makes these unusable for good: \(items).")
      }
    }

    /// polkit looks this up in biod's catalogue, and fills in the items itself.
    var polkitMessage: Phrase {
      switch change {
      case .adding: Phrase("A new finger makes these unusable for good: $(items).")
      case .deletingLast: Phrase("Deleting the last finger makes these unusable for good: $(items).")
      }
    }
  }

  let signer: ChallengeSigner
  let keychain: Keychain

  /// Those that are still usable.
  func names(of owner: Owner) throws -> [Phrase] {
    try signer.fingerKeys(of: owner).map { Phrase("key \($0)") }
      + keychain.fingerSecrets(of: owner).map { Phrase("secret \($0)") }
  }

  /// Call this in a transaction.
  func invalidate(of owner: Owner) throws {
    try signer.invalidateFingerKeys(of: owner)
    try keychain.invalidateFingerSecrets(of: owner)
  }

  /// Nil if the change would cost this user nothing.
  func loss(by change: Change?, for owner: Owner) throws -> Loss? {
    guard let change, case let items = try names(of: owner), !items.isEmpty else { return nil }
    return Loss(change: change, items: items.abridged)
  }

  func refuseLoss(by change: Change?, for owner: Owner, unless isAgreed: Bool) throws {
    if !isAgreed, let loss = try loss(by: change, for: owner) {
      throw Refusal(.wouldInvalidate, loss.warning)
    }
  }
}
