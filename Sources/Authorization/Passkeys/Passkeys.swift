import BiodAuthCore
import BiodCTAP
import BiodChallengeSigner
import BiodEventLoop
import BiodPosix
import BiodProtocol
import BiodSodium

/// Registering and signing in. `grant` is for a client that has shown its token.
@Loop package struct Passkeys {
  let approver: Approver
  let approval: PasskeyApproval
  let passkeys: PasskeyStore
  let clock: () -> Timestamp
  let now: () -> ContinuousClock.Instant

  package func register(_ call: MakeCredential, with grant: PasskeyGrant?, for caller: Caller) async throws
    -> Assertion
  {
    let owner = try await approver.owner(named: nil, for: caller)
    try grant?.require(.register, atSite: call.site.hash, by: owner)
    let isVerified = grant != nil || call.wantsVerification
    let presence =
      if let given = grant?.spend(on: .register) { given } else if call.isDummy {
        try await approval.presenceToChooseKey(caller)
      } else {
        try await approval.presenceToRegister(caller, at: call.site, account: call.account)
      }
    guard try visible(call.excluded, at: call.site, of: owner, isVerified: isVerified).isEmpty else {
      throw CTAPError.credentialExcluded
    }
    let (passkey, secret) =
      try call.isDummy
      ? unkept(call)
      : passkeys.create(call, at: Int(clock().milliseconds), given: presence, detail: caller.describe())
    var data = AuthenticatorData(for: call.site, isPresent: true, isVerified: isVerified)
    data.newPasskey = passkey
    data.extensions["hmac-secret"] = call.wantsSecret ? true : nil
    data.extensions["credProtect"] = call.visibility.map { .integer($0.rawValue) }
    return try secret.sign(data, call.clientDataHash, as: passkey)
  }

  /// Nil if no passkey fits. No finger is asked for then, since the person may mean another key.
  package func signIn(_ call: GetAssertion, salts: Salts?, with grant: PasskeyGrant?, for caller: Caller)
    async throws -> SignIn?
  {
    let owner = try await approver.owner(named: nil, for: caller)
    try grant?.require(.signIn, atSite: call.site.hash, by: owner)
    let isVerified = grant != nil || call.wantsVerification
    let found = try PasskeyIDs(of: visible(call.allowed, at: call.site, of: owner, isVerified: isVerified))
    guard !found.isEmpty else { return nil }
    let verifiesNow = grant == nil && call.wantsVerification
    // A client that named the passkeys gets one.
    let limit = call.allowed == nil ? Int.max : 1
    guard call.wantsPresence || verifiesNow else {
      return try answerProbe(call, with: found.prefix(limit), of: owner)
    }
    let presence = try await presence(for: call, among: found, of: owner, with: grant, for: caller)
    let chosen = presence.chosen.map { PasskeyIDs(of: [$0]) }
    let released = ReleasedPasskeys(
      (chosen ?? found).prefix(limit), of: owner, in: passkeys, given: consume presence,
      detail: caller.describe())
    let data = AuthenticatorData(for: call.site, isPresent: call.wantsPresence, isVerified: isVerified)
    return SignIn(
      by: released, wasChosen: chosen != nil && call.allowed == nil, signing: data, call.clientDataHash,
      salts: salts, now: now)
  }

  /// The touch that gave the token, if that was for one of these passkeys, and otherwise a new one.
  private func presence(
    for call: GetAssertion, among found: PasskeyIDs, of owner: Owner, with grant: PasskeyGrant?,
    for caller: Caller
  ) async throws -> PasskeyPresence {
    if let given = grant?.spend(on: .signIn), given.chosen.map({ found.contains($0.id) }) != false {
      return given
    }
    let shown = try found.prefix(WaitingRequest.accountLimit).compactMap {
      try passkeys.passkey($0, of: owner)
    }
    return try await approval.presenceToSignIn(caller, at: call.site, with: shown)
  }

  /// Clients ask, with no touch, which passkeys are here. The answer must have a signature, and none is made
  /// without presence, so this one is by a key that is thrown away. OpenSSH asks in the same way for a
  /// `no-touch-required` key's signature, and would use it unchecked.
  private func answerProbe(_ call: GetAssertion, with found: Slice<PasskeyIDs>, of owner: Owner) throws
    -> SignIn
  {
    guard !call.isSSHSigning else { throw CTAPError.unsupportedOption }
    let data = AuthenticatorData(for: call.site, isPresent: false, isVerified: false)
    return SignIn(
      by: ReleasedPasskeys(found, of: owner, in: passkeys, given: nil, detail: ""), signing: data,
      call.clientDataHash, now: now)
  }

  /// The site's passkeys that a client may know of: among `ids`, or with none the discoverable ones.
  private func visible(_ ids: [[UInt8]]?, at site: Site, of owner: Owner, isVerified: Bool) throws
    -> [Passkey]
  {
    let named = try ids?.compactMap { try passkeys.passkey($0, of: owner) }.filter {
      $0.site.hash == site.hash
    }
    return try (named ?? passkeys.discoverable(atSite: site.hash, of: owner)).filter {
      isVerified || $0.visibility == .anyone || $0.visibility == .givenItsID && ids != nil
    }
  }

  private func unkept(_ call: MakeCredential) throws -> (Passkey, PasskeySecret) {
    let (secret, publicKey) = try PasskeySecret.makeKeyPair(call.algorithm)
    return (Passkey(id: randomBytes(Passkey.idSize), for: call, publicKey: publicKey, created: 0), secret)
  }
}
