import BiodAuthCore
import BiodEnrollment
import BiodProtocol

extension Authority {
  /// Keeping the password takes that password, even from root. The other choices give nobody anything.
  package func setKeyring(_ call: SetKeyring, for caller: Caller) async throws -> Nothing {
    let request = try await admit(caller, for: call.user, to: Intent(proof: .password(call.password ?? "")))
    guard call.opening == .finger else {
      try keyring.dropPassword(of: request.owner, choosing: call.opening, detail: request.detail)
      return Nothing()
    }
    guard let password = call.password else {
      throw Refusal(.passwordRequired, "Opening the keyring with a finger takes your password.")
    }
    let presence = try await checker.check(request)
    try keyring.keep(password, given: presence, detail: request.detail)
    return Nothing()
  }

  /// gdm unlocks the screen with its login services too. The keyring is open by then.
  func opensKeyring(_ caller: Caller, of owner: Owner) -> Bool {
    seat.isLoginService(caller) && seat.lockedSessions(of: owner.uid).isEmpty
  }

  func keyringFinding(for account: Account) -> Finding? {
    guard keyring.isOutdated(for: account) else { return nil }
    return Finding(
      subject: "keyring", message: "The password has changed, so a finger no longer opens the keyring.",
      remedy: "Log in with the password once, or run: biodctl keyring set finger")
  }
}
