import BiodAuthCore
import BiodBiometricBridge
import BiodEnrollment
import BiodEventLoop
import BiodProtocol

/// A request for a user's presence. Admission decides all of it, once.
@Loop package struct Request {
  /// The rules that may change while a request waits.
  package struct Standing: Sendable {
    package let account: Account
    /// Why only the password will do for this caller, if that is so.
    package let passwordOnly: Refusal?

    package init(account: Account, passwordOnly: Refusal?) {
      (self.account, self.passwordOnly) = (account, passwordOnly)
    }
  }

  /// What one reuse window serves: one item, for one user's programs in one login session.
  package struct Window: Hashable, Sendable {
    /// The caller, the item's owner and, outside logind's sessions, whoever became the caller through sudo.
    package let users: [UInt32?]
    package let session: String
    package let item: [UInt8]
    package let length: Duration

    package init(users: [UInt32?], session: String, item: [UInt8], length: Duration) {
      (self.users, self.session, self.item, self.length) = (users, session, item, length)
    }
  }

  package let proof: Proof
  /// What the item's policy, or the caller, does not take.
  package let refusedMethods: [AuthMethod: Refusal]
  /// As it was at admission.
  package let standing: Standing
  package let lookAgain: @Loop () async throws -> Standing
  /// Its place, and so its priority at the reader.
  package let claimant: Claimant
  /// Nil if it waits for as long as its caller does.
  package let deadline: Duration?
  /// The caller's, unless it is not known or the caller passes on another's request.
  package let session: String?
  /// One for each item. They answer only together, and one of no length never opens.
  package let windows: [Window]
  /// The caller's own, where `shown` has that of the program that it helps.
  package let pid: Int32
  /// How its user first sees it.
  package let shown: WaitingRequest
  /// Who asks and why, for the audit log.
  package let detail: AuditDetail
  package let isCallerStopped: @Loop () -> Bool
  /// False for a reader that cannot be reached, such as one under a shut lid.
  package let canReach: @Loop (Reader) -> Bool
  /// Tells the caller.
  package let tell: @Loop (Notice) -> Void

  package init(
    proof: Proof, refusedMethods: [AuthMethod: Refusal], standing: Standing,
    lookAgain: @escaping @Loop () async throws -> Standing, claimant: Claimant, deadline: Duration?,
    session: String?, windows: [Window], pid: Int32,
    shown: WaitingRequest, detail: AuditDetail, isCallerStopped: @escaping @Loop () -> Bool,
    canReach: @escaping @Loop (Reader) -> Bool, tell: @escaping @Loop (Notice) -> Void
  ) {
    (self.proof, self.refusedMethods, self.standing, self.lookAgain) = (
      proof, refusedMethods, standing, lookAgain
    )
    (self.claimant, self.deadline, self.windows, self.shown) = (claimant, deadline, windows, shown)
    (self.session, self.pid) = (session, pid)
    (self.detail, self.isCallerStopped, self.canReach, self.tell) = (detail, isCallerStopped, canReach, tell)
  }

  package var account: Account { standing.account }
  package var owner: Owner { account.owner }
}

extension Proof {
  package var method: AuthMethod {
    switch self {
    case .touch: .finger
    case .passcode: .passcode
    case .password: .password
    }
  }
}
