import AuthCore
import BiodProtocol
import BiometricBridge
import EventLoop

/// The program that asks was stopped, as by Ctrl-Z, and so has lost its request.
package struct AskerStopped: Error {
  package init() {}
}

/// Someone asks something of a user. Who they are has been settled by the time there is one of these.
@Loop package struct Request {
  package let owner: Owner
  /// Who asks and why, for the audit log.
  package let detail: String
  /// The program that asks, as the kernel names it, and its pid.
  package let asker: (program: String, pid: Int32)
  /// Why, in the caller's own words.
  package let reason: String?
  package var claimant: Claimant
  /// Why only the password will do, if that is so.
  package let passwordOnly: Refusal?
  package let isAskerStopped: @Loop () -> Bool
  /// False for a reader that cannot be reached, such as one under a shut lid.
  package var canReach: @Loop (Reader) -> Bool
  package var tell: @Loop (Notice) -> Void = { _ in }

  package init(
    owner: Owner, detail: String, asker: (program: String, pid: Int32), reason: String?, claimant: Claimant,
    passwordOnly: Refusal?, isAskerStopped: @escaping @Loop () -> Bool,
    canReach: @escaping @Loop (Reader) -> Bool
  ) {
    self.owner = owner
    self.detail = detail
    self.asker = asker
    self.reason = reason
    self.claimant = claimant
    self.passwordOnly = passwordOnly
    self.isAskerStopped = isAskerStopped
    self.canReach = canReach
  }

  /// Joins the queue for the readers.
  package func turn(at readers: Readers) -> Turn { Turn(claimant, at: readers) { tell(.queue($0)) } }
}
