import BiodEventLoop
import BiodPresence
import BiodProtocol

/// Permission to change who can get in: from root, from the user's password, or from polkit. A finger or a
/// passcode is never enough.
@Loop struct Consent {
  let request: Request
  /// Whether the person was told which items the change invalidates, and agreed.
  let mayInvalidate: Bool

  fileprivate init(_ request: Request, mayInvalidate: Bool) {
    (self.request, self.mayInvalidate) = (request, mayInvalidate)
  }

  init(to request: Request, by permit: BusClient.ChangePermit) {
    self.init(request, mayInvalidate: permit.wasWarned)
  }
}

extension Approver {
  func consent(from caller: Caller, password: String?, to request: Request, mayInvalidate: Bool = false)
    async throws -> Consent
  {
    if !caller.isPrivileged {
      guard let password else { throw Refusal(.passwordRequired, Phrase("This change takes your password.")) }
      _ = try await checker.check(
        admission.admit(caller, for: request.account, to: Intent(proof: .password(password))))
    }
    return Consent(request, mayInvalidate: mayInvalidate)
  }

  /// Admits the caller first.
  func consent(from caller: Caller, password: String?, for user: String?, mayInvalidate: Bool = false)
    async throws -> Consent
  {
    try await consent(
      from: caller, password: password, to: admit(caller, for: user), mayInvalidate: mayInvalidate)
  }
}
