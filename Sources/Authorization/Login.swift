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
  /// Whether the password would end a lockout, of the fingers or of the passcode.
  package let isLockedOut: Bool
}

// Logging in, and ending a lockout.
extension Authority {
  /// Whether anything is stored under this name. For most users of a machine nothing is.
  package func knows(user: String) throws -> Bool { try store.vault.knows(user: user) }

  /// Returns only if `user` has shown `proof`. With `offering`, it first says what the user could log in with.
  package func logIn(
    _ user: String?, by proof: Proof, for caller: Caller, reason: String? = nil, within limit: Duration,
    offering: ((LoginMethods) -> Void)? = nil
  ) async throws -> Verified {
    let request = try await admit(caller, for: user, reason: reason)
    if let offering {
      let (methods, fingerObstacle) = try await methods(for: request)
      offering(methods)
      if let fingerObstacle { throw fingerObstacle }
    }
    let verdict = try await logIn(request, by: proof, within: limit)
    return Verified(user: request.owner.name, method: "\(verdict.method)")
  }

  /// Presence releases the user's key, the key signs a fresh challenge, and the signature is verified.
  func logIn(_ request: Request, by proof: Proof, within limit: Duration?) async throws -> Verdict {
    let owner = request.owner
    if request.claimant.isLockScreen { windows.close(of: owner) }
    let key = try signer.key(named: ChallengeSigner.deviceKey, of: owner)
    return try await withPresence(for: request, to: "confirm that it is you", by: proof, within: limit) {
      [self] presence in
      let device = presence.device
      let challenge = try verifier.issue(to: owner.id)
      let statement = try signer.release(key, given: presence).statement(answering: challenge, at: clock())
      let verdict = try verifier.verify(statement, from: owner.id, key: key.publicKey)
      try store.audit.record(
        .login, user: owner.name, device: device, detail: "\(verdict.method.rawValue), \(request.detail)")
      return verdict
    }
  }

  package func verify(_ call: Verify, for caller: Caller) async throws -> Verified {
    let proof = call.proof ?? .finger
    return try await logIn(call.user, by: proof, for: caller, reason: call.reason, within: proof.timeLimit)
  }

  package func loginMethods(of user: String, for caller: Caller) async throws -> LoginMethods {
    try await methods(for: admit(caller, for: user)).methods
  }

  /// A right passcode or password ends a lockout by being checked. Nothing is signed.
  package func unlock(_ call: Unlock, for caller: Caller) async throws -> Nothing {
    let request = try await admit(caller, for: call.user)
    guard !call.proof.isFinger else {
      throw Refusal(.invalidInput, "Unlocking takes the passcode or the password.")
    }
    _ = try await checker.check(call.proof, for: request)
    return Nothing()
  }

  /// The same for a login that the password has decided already, and that does not wait for the check.
  package func startUnlocking(_ user: String, password: String, for caller: Caller) async throws {
    let request = try await admit(caller, for: user)
    guard !passwords.isChecking(user) else { return }
    Loop.spawn { [checker] in _ = try? await checker.check(.password(password), for: request) }
  }

  private func methods(for request: Request) async throws -> (methods: LoginMethods, fingerObstacle: Refusal?)
  {
    // A reader that is slow to be found must not hold up the prompt.
    try await readers.waitUntilFound(atMost: .seconds(1))
    let (finger, passcode) = checker.obstacles(to: request)
    let methods = LoginMethods(
      finger: finger == nil, passcode: passcode == nil, areFingersLocked: finger?.kind == .lockedOut,
      isLockedOut: try checker.isLockedOut(credentials.of(request.owner)))
    return (methods, finger)
  }
}
