import BiodCTAP
import BiodChallengeSigner
import BiodEnrollment
import BiodEventLoop
import BiodProtocol

/// Asking the person about passkeys.
@Loop package struct PasskeyApproval {
  let approver: Approver
  let passkeys: PasskeyStore
  let credentials: CredentialStore
  let now: () -> ContinuousClock.Instant

  /// Whether the caller's user has a finger or a passcode, without which there is no authenticator.
  package func canUsePasskeys(_ caller: Caller) async -> Bool {
    let stored = try? await credentials.of(approver.owner(named: nil, for: caller))
    return stored.map { !$0.fingers.isEmpty || $0.hasPasscode } ?? false
  }

  /// Verifies the user for a request that is yet to come.
  package func grantToken(_ permissions: Permissions, at site: Site?, to caller: Caller) async throws
    -> PasskeyGrant
  {
    if permissions.contains(.manage) {
      let presence = try await presence(
        of: caller, to: Phrase("{who} wants to list and delete your passkeys"), at: site)
      return PasskeyGrant(.manage, by: presence, shownAs: .manage, now: now)
    }
    guard let site else {
      let presence = try await presence(
        of: caller, to: Phrase("{who} wants to confirm that it is you"), at: nil)
      return PasskeyGrant(permissions, by: presence, shownAs: [], now: now)
    }
    // Before it registers, a browser probes for passkeys that are here already, which takes `signIn`.
    if permissions.contains(.register) {
      let presence = try await presenceToRegister(caller, at: site, account: nil)
      return PasskeyGrant(permissions, by: presence, shownAs: .register, now: now)
    }
    let owner = try await approver.owner(named: nil, for: caller)
    let found = try Array(passkeys.all(atSite: site.hash, of: owner).prefix(WaitingRequest.accountLimit))
    guard !found.isEmpty else { throw CTAPError.noCredentials }
    let presence = try await presenceToSignIn(caller, at: site, with: found)
    return PasskeyGrant(permissions, by: presence, shownAs: .signIn, now: now)
  }

  /// For a client that lets the person choose among several security keys by touching one.
  package func confirmChoiceOfKey(for caller: Caller) async throws {
    _ = try await presenceToChooseKey(caller)
  }

  func presenceToChooseKey(_ caller: Caller, at site: Site? = nil) async throws -> PasskeyPresence {
    try await presence(of: caller, to: Phrase("{who} wants to use biod as your security key"), at: site)
  }

  func presenceToRegister(_ caller: Caller, at site: Site, account: SiteAccount?) async throws
    -> PasskeyPresence
  {
    guard !site.isDummy else { return try await presenceToChooseKey(caller, at: site) }
    return try await presence(
      of: caller, to: Phrase("{who} wants to make a passkey for \(site.id.printable)"), at: site,
      accounts: account.map { [$0] } ?? [])
  }

  func presenceToSignIn(_ caller: Caller, at site: Site, with choices: [Passkey]) async throws
    -> PasskeyPresence
  {
    try await presence(
      of: caller, to: Phrase("{who} wants to sign in to \(site.id.printable)"), at: site,
      accounts: choices.map(\.account), choices: choices)
  }

  func presence(
    of caller: Caller, to sentence: Phrase, at site: Site?, accounts: [SiteAccount] = [],
    choices: [Passkey] = [], takingOnlyPassword: Bool = false
  ) async throws -> PasskeyPresence {
    guard await canUsePasskeys(caller) else { throw CTAPError.denied }
    let intent = Intent(
      sentence: sentence, item: site.flatMap { $0.isDummy ? nil : .site($0.id.printable) },
      allow: {
        if takingOnlyPassword, $0 != .password {
          throw Refusal(.passwordOnly, Phrase("This takes your password."))
        }
      },
      accounts: accounts.prefix(WaitingRequest.accountLimit).map(\.label.printable),
      isFromBrowser: site?.isWebsite != false)
    // A touch chooses the only account, or Chromium would ask for a click after it.
    var chosen = choices.count == 1 ? choices.first : nil
    let presence = try await approver.presence(for: approver.admit(caller, for: nil, to: intent)) {
      chosen = choices.dropFirst($0).first
    }
    return PasskeyPresence(presence, for: site, chosen: chosen)
  }
}
