import BiodAuthCore
import BiodCTAP
import BiodChallengeSigner
import BiodEventLoop
import BiodProtocol
import BiodSodium

/// The answer to a sign-in. With several accounts the client fetches them one by one, and lets the person choose.
@Loop package struct SignIn {
  package let count: Int
  /// Whether the person chose the account in biod's own dialog, so that the client need not ask.
  package let wasChosen: Bool
  /// Signs for the next account.
  package let next: @Loop () throws -> Assertion
}

// Registering and signing in. `grant` is for a client that has shown its token.
extension Authority {
  /// How long a client may take between one account and the next.
  private static let choosingTime = Duration.seconds(30)

  package func register(_ call: MakeCredential, with grant: PasskeyGrant?, for caller: Caller) async throws
    -> Assertion
  {
    let owner = try await owner(named: nil, for: caller)
    try grant?.require(.register, atSite: call.site.hash, by: owner)
    let isVerified = grant != nil || call.wantsVerification
    let touch =
      if let touch = grant?.spend(on: .register) { touch } else if call.isDummy {
        try await askToSelect(caller)
      } else {
        try await askToRegister(caller, at: call.site, account: call.account)
      }
    guard try visible(call.excluded, at: call.site, of: owner, isVerified: isVerified).isEmpty else {
      throw CTAPError.credentialExcluded
    }
    let (passkey, secret) =
      try call.isDummy
      ? unkept(call)
      : passkeys.create(call, at: Int(clock().milliseconds), given: touch.presence, detail: caller.describe())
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
    let owner = try await owner(named: nil, for: caller)
    try grant?.require(.signIn, atSite: call.site.hash, by: owner)
    let isVerified = grant != nil || call.wantsVerification
    let found = try PasskeyIDs(of: visible(call.allowed, at: call.site, of: owner, isVerified: isVerified))
    guard !found.isEmpty else { return nil }
    let verifiesNow = grant == nil && call.wantsVerification
    guard call.wantsPresence || verifiesNow else { return try answerProbe(call, with: found, of: owner) }
    let touch: PasskeyTouch
    if let given = grant?.spend(on: .signIn), given.chosen.map({ found.contains($0.id) }) != false {
      touch = given
    } else {
      let shown = try found.prefix(WaitingRequest.accountLimit).compactMap {
        try passkeys.passkey($0, of: owner)
      }
      touch = try await askToSignIn(caller, at: call.site, with: shown)
    }
    let chosen = touch.chosen.map { PasskeyIDs(of: [$0]) }
    let data = AuthenticatorData(for: call.site, isPresent: call.wantsPresence, isVerified: isVerified)
    return answer(call, with: chosen ?? found, of: owner, wasChosen: chosen != nil) { [passkeys] in
      try passkeys.release($0, given: touch.presence, detail: caller.describe())
        .sign(data, call.clientDataHash, as: $0, salts: salts)
    }
  }

  /// Clients ask, with no touch, which passkeys are here. The answer must have a signature, and none is made
  /// without presence, so this one is by a key that is thrown away. OpenSSH asks in the same way for a
  /// `no-touch-required` key's signature, and would use it unchecked.
  private func answerProbe(_ call: GetAssertion, with found: PasskeyIDs, of owner: Owner) throws -> SignIn {
    guard !call.isSSHSigning else { throw CTAPError.unsupportedOption }
    let data = AuthenticatorData(for: call.site, isPresent: false, isVerified: false)
    return answer(call, with: found, of: owner, wasChosen: false) {
      try PasskeySecret.make($0.algorithm).secret.sign(data, call.clientDataHash, as: $0)
    }
  }

  private func answer(
    _ call: GetAssertion, with found: PasskeyIDs, of owner: Owner, wasChosen: Bool,
    sign: @escaping @Loop (Passkey) throws -> Assertion
  ) -> SignIn {
    // A client that named the passkeys gets one.
    var rest = found.prefix(call.allowed == nil ? .max : 1)
    var deadline = ContinuousClock.now + Self.choosingTime
    return SignIn(count: rest.count, wasChosen: wasChosen && call.allowed == nil) { [passkeys] in
      guard .now < deadline, let id = rest.popFirst() else { throw CTAPError.notAllowed }
      deadline = .now + Self.choosingTime
      guard let passkey = try passkeys.passkey(id, of: owner) else { throw CTAPError.noCredentials }
      return try sign(passkey)
    }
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
    let (secret, publicKey) = try PasskeySecret.make(call.algorithm)
    return (Passkey(id: randomBytes(Passkey.idSize), for: call, publicKey: publicKey, created: 0), secret)
  }
}
