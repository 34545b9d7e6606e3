import BiodAuthCore
import BiodChallengeSigner
import BiodEnrollment
import BiodEventLoop
import BiodProtocol

/// What a user could log in with now.
package struct LoginMethods: Sendable {
  package let finger: Bool
  package let passcode: Bool
  package let areFingersLocked: Bool
  /// Whether the password would end a lockout, whether the keyring has a copy of it, and whether the caller's service
  /// is among the lock screens and greeters. Only `loginMethods` finds these out.
  package internal(set) var isLockedOut: Bool = false
  package internal(set) var keepsPassword: Bool = false
  package internal(set) var isServiceListed: Bool = false
  /// Whether the reader would listen only after a pick.
  package internal(set) var startsPaused: Bool = false
  /// For a lock screen: whether a finger would do but for the shut lid.
  package let fingerOnceLidOpens: Bool
}

package struct LoggedIn: Sendable {
  package let verified: Verified
  /// For a login service, if the user has chosen that a finger opens their keyring.
  package let keyringPassword: String?
}

// Logging in, and ending a lockout.
extension Authority {
  /// Whether anything is stored under this name. For most users of a machine nothing is.
  package func knows(user: String) throws -> Bool { try store.vault.knows(user: user) }

  /// Returns only if `user` has shown `proof`. With `offering`, it first says what the user could log in with.
  package func logIn(
    _ user: String?, by proof: Proof, for caller: Caller, reason: String? = nil,
    offering: ((LoginMethods) -> Void)? = nil
  ) async throws -> LoggedIn {
    let request = try await admit(caller, for: user, to: Intent(proof: proof, reason: reason))
    if let offering {
      var (methods, fingerObstacle) = try await methods(for: request)
      methods.startsPaused = readers.queue.wouldPause(request.claimant)
      offering(methods)
      if let fingerObstacle { throw fingerObstacle }
    }
    return try await logIn(request, opensKeyring: opensKeyring(caller, of: request.owner))
  }

  /// Presence releases the user's key, the key signs a fresh challenge, and the signature is verified.
  func logIn(_ request: Request, opensKeyring: Bool = false) async throws -> LoggedIn {
    let owner = request.owner
    let key = try signer.key(named: ChallengeSigner.deviceKey, of: owner)
    let presence = try await approvals.presence(for: request)
    let device = presence.device
    let password = opensKeyring ? try keyring.release(given: presence, detail: request.detail) : nil
    let challenge = try verifier.issue(to: owner.id)
    let statement = try signer.release(key, given: presence).statement(answering: challenge, at: clock())
    let verdict = try verifier.verify(statement, from: owner.id, key: key.publicKey)
    try store.audit.record(
      .login, user: owner.name, device: device, detail: "\(verdict.method.rawValue), \(request.detail)")
    return LoggedIn(
      verified: Verified(user: owner.name, method: verdict.method.name), keyringPassword: password)
  }

  package func verify(_ call: Verify, for caller: Caller) async throws -> Verified {
    try await logIn(call.user, by: call.proof ?? .finger, for: caller, reason: call.reason).verified
  }

  package func loginMethods(of user: String, for caller: Caller) async throws -> LoginMethods {
    let request = try await admit(caller, for: user)
    var methods = try await methods(for: request).methods
    methods.isLockedOut = try checker.isLockedOut(credentials.of(request.owner))
    methods.keepsPassword = keyring.opening(of: request.owner) == .finger
    methods.isServiceListed = settings.lists(caller)
    return methods
  }

  /// A right passcode or password ends a lockout by being checked. Nothing is signed.
  package func unlock(_ call: Unlock, for caller: Caller) async throws -> Nothing {
    let request = try await admit(caller, for: call.user, to: Intent(proof: call.proof))
    guard call.proof.touch == nil else {
      throw Refusal(.invalidInput, "Unlocking takes the passcode or the password.")
    }
    _ = try await checker.check(request)
    return Nothing()
  }

  /// Checks a password that another PAM module has just accepted or set, if that would end a lockout or renew
  /// the keyring's copy. A login has been decided already, and does not wait for the check.
  package func learn(password: String, of user: String, for caller: Caller, waiting: Bool) async throws {
    let request = try await admit(caller, for: user, to: Intent(proof: .password(password)))
    let owner = request.owner
    // A right password would be told from a wrong one at once and without limit, so only root's is compared.
    let renews = caller.isPrivileged && keyring.needsRenewing(to: password, for: request.account)
    guard waiting || !passwords.isChecking(user), try renews || checker.isLockedOut(credentials.of(owner))
    else { return }
    let check = Promise.spawn { [self] in
      let presence = try await checker.check(request)
      guard renews, keyring.opening(of: owner) == .finger else { return }
      try keyring.keep(password, given: presence, detail: request.detail)
    }
    if waiting { try await check.value() }
  }

  private func methods(for request: Request) async throws -> (methods: LoginMethods, fingerObstacle: Refusal?)
  {
    // A reader that is slow to be found must not hold up the prompt.
    try await readers.waitUntilFound(atMost: .seconds(1))
    let (finger, passcode) = checker.obstacles(to: request)
    let methods = LoginMethods(
      finger: finger == nil, passcode: passcode == nil, areFingersLocked: finger?.kind == .lockedOut,
      fingerOnceLidOpens: finger != nil && request.claimant.place == .lockScreen
        && isOnlyLidInTheWay(of: request))
    return (methods, finger)
  }
}
