import BiodAuthCore
import BiodPresence
import BiodProtocol

/// What a policy asks before an item is used, or changed.
package struct Protection: Sendable {
  private let item: String
  /// Nil if the item's label was tampered with.
  let policy: Policy?
  private let isUsable: Bool

  init(item: String, policy: Policy?, isUsable: Bool) {
    self.item = item
    self.policy = policy
    self.isUsable = isUsable
  }

  package var isOpen: Bool { policy == .open }

  package func allowUse(by method: AuthMethod?) throws {
    guard isUsable else {
      throw Refusal(
        .invalidated,
        "The \(item) was invalidated when a finger was enrolled, or the last deleted. Delete it, and make another."
      )
    }
    guard isMet(by: method) else {
      throw Refusal(.fingerOnly, "The \(item) is released only by a finger.")
    }
  }

  /// What using it takes, or the password.
  package func allowChange(by method: AuthMethod?) throws {
    guard method != .password else { return }
    guard policy != nil else {
      throw Refusal(.passwordOnly, "The \(item) was altered, so this takes the password.")
    }
    guard isMet(by: method) else {
      throw Refusal(.fingerOnly, "Changing the \(item) takes a finger, or the password.")
    }
  }

  /// A nil `method` is no presence at all.
  private func isMet(by method: AuthMethod?) -> Bool {
    switch policy {
    case .open: true
    case .owner: method != nil
    case .finger: method == .finger
    case nil: false
    }
  }
}

/// What is left of a `Presence` once it has been used.
struct Approval {
  let method: AuthMethod
  /// For the audit log.
  let how: AuditDetail
  let isReused: Bool

  /// Nil unless it is this owner's presence.
  init?(_ presence: consuming Presence?, for owner: Owner) {
    guard let presence, presence.owner == owner else { return nil }
    (method, how, isReused) = (presence.method, presence.how, presence.isReused)
  }
}

package func requireValid(reuse: Int) throws {
  guard (0...ItemLimits.reuse).contains(reuse) else {
    throw Refusal(.invalidInput, "A reuse window is 0 to \(ItemLimits.reuse) seconds.")
  }
}
