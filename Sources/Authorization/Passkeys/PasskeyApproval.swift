import BiodCTAP
import BiodChallengeSigner
import BiodEnrollment
import BiodPosix
import BiodProtocol

// Asking the person about passkeys.
extension Authority {
  /// Whether the caller's user has a finger or a passcode, without which there is no authenticator.
  package func canUsePasskeys(_ caller: Caller) async -> Bool {
    let stored = try? await credentials.of(owner(named: nil, for: caller))
    return stored.map { !$0.fingers.isEmpty || $0.hasPasscode } ?? false
  }

  /// Verifies the user for a request that is yet to come.
  package func grant(_ permissions: Permissions, at site: Site?, to caller: Caller) async throws
    -> PasskeyGrant
  {
    if permissions.contains(.manage) {
      let touch = try await ask(caller, to: "list and delete your passkeys", at: site)
      return PasskeyGrant(.manage, by: touch, shownAs: .manage)
    }
    guard let site else {
      return PasskeyGrant(
        permissions, by: try await ask(caller, to: "confirm that it is you", at: nil), shownAs: [])
    }
    // Before it registers, a browser probes for passkeys that are here already, which takes `signIn`.
    if permissions.contains(.register) {
      return PasskeyGrant(
        permissions, by: try await askToRegister(caller, at: site, account: nil), shownAs: .register)
    }
    let owner = try await owner(named: nil, for: caller)
    let found = try Array(passkeys.all(atSite: site.hash, of: owner).prefix(WaitingRequest.accountLimit))
    guard !found.isEmpty else { throw CTAPError.noCredentials }
    return PasskeyGrant(
      permissions, by: try await askToSignIn(caller, at: site, with: found), shownAs: .signIn)
  }

  /// For a client that lets the person choose among several security keys by touching one.
  package func select(for caller: Caller) async throws { _ = try await askToSelect(caller) }

  func askToSelect(_ caller: Caller, at site: Site? = nil) async throws -> PasskeyTouch {
    try await ask(caller, to: "use biod as your security key", at: site)
  }

  func askToRegister(_ caller: Caller, at site: Site, account: SiteAccount?) async throws -> PasskeyTouch {
    guard !site.isDummy else { return try await askToSelect(caller, at: site) }
    return try await ask(
      caller, to: "make a passkey for \(site.id)", at: site, accounts: account.map { [$0] } ?? [])
  }

  func askToSignIn(_ caller: Caller, at site: Site, with choices: [Passkey]) async throws -> PasskeyTouch {
    try await ask(
      caller, to: "sign in to \(site.id)", at: site, accounts: choices.map(\.account), choices: choices)
  }

  func ask(
    _ caller: Caller, to action: String, at site: Site?, accounts: [SiteAccount] = [],
    choices: [Passkey] = [],
    takingOnlyPassword: Bool = false
  ) async throws -> PasskeyTouch {
    guard await canUsePasskeys(caller) else { throw CTAPError.denied }
    let intent = Intent(
      action: action, item: site.flatMap { $0.isDummy ? nil : .site($0.id.printable) },
      allow: {
        if takingOnlyPassword, $0 != .password { throw Refusal(.passwordOnly, "This takes your password.") }
      },
      accounts: accounts.prefix(WaitingRequest.accountLimit).map(\.label.printable),
      isFromBrowser: site?.isWebsite != false)
    // A touch chooses the only account, or Chromium would ask for a click after it.
    var chosen = choices.count == 1 ? choices.first : nil
    let presence = try await approvals.presence(for: admit(caller, for: nil, to: intent)) {
      chosen = choices.dropFirst($0).first
    }
    return PasskeyTouch(presence: PasskeyPresence(presence, for: site), chosen: chosen)
  }
}
