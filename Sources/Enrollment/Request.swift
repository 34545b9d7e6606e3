import BiodAuthCore
import BiodBiometricBridge
import BiodEventLoop
import BiodProtocol

/// A request for a user's presence, from a caller that has been admitted.
@Loop package struct Request {
  /// Whether the caller can ask its user for a passcode or password.
  package enum Prompting {
    /// PAM, and fprintd's clients.
    case always
    /// A Varlink client, whose `Proof` says whether it does.
    case optional
    /// The ssh agent's protocol has no way to.
    case never
  }

  package let account: Account
  /// Who asks and why, for the audit log.
  package let detail: String
  /// The program that asks, as the kernel names it, and its pid.
  package let caller: (program: String, pid: Int32)
  /// Why, in the caller's own words.
  package let reason: String?
  package var claimant: Claimant
  /// Why only the password will do, if that is so.
  package var passwordOnly: Refusal?
  package let isCallerStopped: @Loop () -> Bool
  /// False for a reader that cannot be reached, such as one under a shut lid.
  package var canReach: @Loop (Reader) -> Bool
  package var prompting: Prompting = .always
  package var tell: @Loop (Notice) -> Void = { _ in }

  package init(
    account: Account, detail: String, caller: (program: String, pid: Int32), reason: String?,
    claimant: Claimant,
    passwordOnly: Refusal?, isCallerStopped: @escaping @Loop () -> Bool,
    canReach: @escaping @Loop (Reader) -> Bool
  ) {
    self.account = account
    self.detail = detail
    self.caller = caller
    self.reason = reason
    self.claimant = claimant
    self.passwordOnly = passwordOnly
    self.isCallerStopped = isCallerStopped
    self.canReach = canReach
  }

  package var owner: Owner { account.owner }

  /// Joins the queue for the readers.
  package func turn(at readers: Readers) -> Turn { Turn(claimant, at: readers) { tell(.queue($0)) } }
}
