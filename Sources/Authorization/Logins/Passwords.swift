import BiodChallengeSigner
import BiodEnrollment
import BiodEventLoop
import BiodPresence
import BiodProtocol

/// What a user's password does besides logging in: a copy of it opens the keyring, and it ends a lockout.
@Loop package struct Passwords {
  let approver: Approver
  let checker: PresenceChecker
  let systemPassword: SystemPassword
  let credentials: CredentialStore
  let keyring: LoginKeyring

  /// Keeping the password takes that password, even from root. The other choices give nobody anything.
  package func setKeyring(_ call: SetKeyring, for caller: Caller) async throws -> Nothing {
    let request = try await approver.admit(
      caller, for: call.user, to: Intent(proof: .password(call.password ?? "")))
    guard call.opening == .finger else {
      try keyring.dropPassword(of: request.owner, choosing: call.opening, detail: request.detail)
      return Nothing()
    }
    guard let password = call.password else {
      throw Refusal(.passwordRequired, Phrase("Opening the keyring with a finger takes your password."))
    }
    let presence = try await checker.check(request)
    try keyring.keep(password, given: presence, detail: request.detail)
    return Nothing()
  }

  /// Checks a password that another PAM module has just accepted or set, if that would end a lockout or renew
  /// the keyring's copy. A login has been decided already, and does not wait for the check.
  package func checkAccepted(password: String, of user: String, for caller: Caller, waiting: Bool)
    async throws
  {
    let request = try await approver.admit(caller, for: user, to: Intent(proof: .password(password)))
    let owner = request.owner
    // A right password would be told from a wrong one at once and without limit, so only root's is compared.
    let renews = caller.isPrivileged && keyring.needsRenewing(to: password, for: request.account)
    guard waiting || !systemPassword.isChecking(user),
      try renews || checker.isLockedOut(credentials.of(owner))
    else { return }
    let check = Promise.spawn {
      let presence = try await checker.check(request)
      guard renews, keyring.opening(of: owner) == .finger else { return }
      try keyring.keep(password, given: presence, detail: request.detail)
    }
    if waiting { try await check.value() }
  }
}
