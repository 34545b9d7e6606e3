import BiodAuthCore
import BiodBiometricBridge
import BiodChallengeSigner
import BiodEnrollment
import BiodEventLoop
import BiodPosix
import BiodPresence
import BiodProtocol

package struct LoggedIn: Sendable {
  package let verified: Verified
  /// For a login service, if the user has chosen that a finger opens their keyring.
  package let keyringPassword: String?
}

/// Logging in, and ending a lockout.
@Loop package struct Logins {
  /// Starts the audience of the daemon's own challenges. No caller can have a statement signed for one.
  static let ownAudiences = "biod:"

  let approver: Approver
  let checker: PresenceChecker
  let credentials: CredentialStore
  let signer: ChallengeSigner
  let keyring: LoginKeyring
  let verifier: Verifier
  let readers: Readers
  let seat: Seat
  let settings: DaemonSettings
  let store: Store
  let clock: () -> Timestamp

  /// Whether anything is stored under this name. For most users of a machine nothing is.
  package func knows(user: String) -> Bool {
    do { return try store.vault.knows(user: user) } catch { _ = Refusal(explaining: error) }  // That logs it.
    return false
  }

  /// Returns only if `user` has shown `proof`. With `offering`, it first says what the user could log in with.
  package func logIn(
    _ user: String?, by proof: Proof, for caller: Caller, reason: String? = nil,
    offering: ((LoginMethods) -> Void)? = nil
  ) async throws -> LoggedIn {
    let request = try await approver.admit(caller, for: user, to: Intent(proof: proof, reason: reason))
    if let offering {
      var (methods, fingerObstacle) = try await methods(for: request)
      methods.startsPaused = readers.queue.wouldPause(request.claimant)
      offering(methods)
      if let fingerObstacle { throw fingerObstacle }
    }
    return try await logIn(request, for: caller)
  }

  /// Presence releases the user's key, the key signs a fresh challenge, and the signature is verified.
  func logIn(_ request: Request, for caller: Caller) async throws -> LoggedIn {
    let owner = request.owner
    // gdm unlocks the screen with its login services too. The keyring is open by then.
    let opensKeyring = seat.isLoginService(caller) && seat.lockedSessions(of: owner.uid).isEmpty
    let key = try signer.key(named: ChallengeSigner.deviceKey, of: owner)
    guard let publicKey = key.publicHalf.ed25519 else { throw key.misuse }
    let presence = try await approver.presence(for: request)
    let device = presence.device
    let password = opensKeyring ? try keyring.release(given: presence, detail: request.detail) : nil
    let challenge = try verifier.issue(to: owner.id)
    let statement = try signer.release(key, given: presence).statement(answering: challenge, at: clock())
    let verdict = try verifier.verify(statement, from: owner.id, key: publicKey)
    try store.audit.record(
      .login, user: owner.name, device: device,
      detail: "\(verdict.method.rawValue, as: .method), \(request.detail)")
    return LoggedIn(
      verified: Verified(user: owner.name, method: verdict.method.name), keyringPassword: password)
  }

  package func verify(_ call: Verify, for caller: Caller) async throws -> Verified {
    try await logIn(call.user, by: call.proof ?? .finger, for: caller, reason: call.reason).verified
  }

  package func loginMethods(of user: String, for caller: Caller) async throws -> LoginMethods {
    let request = try await approver.admit(caller, for: user)
    var methods = try await methods(for: request).methods
    methods.isLockedOut = try checker.isLockedOut(credentials.of(request.owner))
    methods.keepsPassword = keyring.opening(of: request.owner) == .finger
    methods.isServiceListed = settings.lists(caller)
    return methods
  }

  /// A right passcode or password ends a lockout by being checked. Nothing is signed.
  package func unlock(_ call: Unlock, for caller: Caller) async throws -> Nothing {
    let request = try await approver.admit(caller, for: call.user, to: Intent(proof: call.proof))
    guard call.proof.touch == nil else {
      throw Refusal(.invalidInput, "Unlocking takes the passcode or the password.")
    }
    _ = try await checker.check(request)
    return Nothing()
  }

  private func methods(for request: Request) async throws -> (methods: LoginMethods, fingerObstacle: Refusal?)
  {
    // A reader that is slow to be found must not hold up the prompt.
    try await readers.waitUntilFound(atMost: .seconds(1))
    let (finger, passcode) = checker.obstacles(to: request)
    let methods = LoginMethods(
      finger: finger == nil, passcode: passcode == nil, areFingersLocked: finger?.kind == .lockedOut,
      fingerOnceLidOpens: finger != nil && request.claimant.place == .lockScreen
        && checker.isOnlyLidInTheWay(of: request))
    return (methods, finger)
  }
}
