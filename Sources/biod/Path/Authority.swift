import AuthCore
import BiodProtocol
import BiometricBridge
import ChallengeSigner
import Enrollment
import EventLoop
import Posix

/// The one path to yes. Every door turns its caller into a `Request` with `admit`, and then calls one of
/// these. Lockout, queueing, deadlines and audit are behind them, so no door can skip any.
@Loop final class Authority {
  /// The audience of the daemon's own challenges. No caller can have a statement signed for it.
  private static let loginAudience = "biod:login"

  let store: Store
  let settings: Settings
  let readers = Readers()
  let seat: Seat
  let credentials: CredentialStore
  let passwords: SystemPassword
  let checkpoint: Checkpoint
  let signer: ChallengeSigner
  /// What went wrong at start-up, for `biodctl doctor`.
  var problems: [String]
  /// How many questions about a change of fingers polkit has yet to answer.
  var pendingChanges = 0
  private let verifier: Verifier

  init(store: Store, settings: Settings, clock: @escaping () -> Timestamp) {
    self.store = store
    self.settings = settings
    problems = settings.problems
    seat = Seat(readers: readers, loginServices: settings.loginServices)
    verifier = Verifier(audience: Self.loginAudience, clock: clock)
    signer = ChallengeSigner(store: store, clock: clock)
    credentials = CredentialStore(
      store: store, willEnroll: { [signer] in try signer.createDeviceKey(for: $0) })
    passwords = SystemPassword(command: ["/proc/self/exe", "--check-password"], clock: clock)
    checkpoint = Checkpoint(
      credentials: credentials, readers: readers, passwords: passwords, audit: store.audit, clock: clock)
  }

  /// Presence releases the user's key, the key signs a fresh challenge, and the signature is verified.
  func logIn(_ request: Request, by proof: Proof, within limit: Duration?) async throws -> Verdict {
    let owner = request.owner
    let key = try signer.publicKey(named: ChallengeSigner.deviceKey, of: owner)
    return try await attend(request, within: limit) { [self] in
      let presence = try await checkpoint.check(proof, for: request)
      let device = presence.device
      let challenge = verifier.issue(to: owner.id)
      let statement = try signer.sign(challenge, withKey: ChallengeSigner.deviceKey, given: presence)
      let verdict = try verifier.verify(statement, from: owner.id, key: key)
      try store.audit.record(
        .login, user: owner.name, device: device, detail: "\(verdict.method.rawValue), \(request.detail)")
      return verdict
    }
  }

  /// The same, for someone else's challenge, which they verify.
  func sign(
    _ challenge: Challenge, withKey name: String, for request: Request, by proof: Proof,
    within limit: Duration
  ) async throws -> String {
    guard [challenge.audience, challenge.nonce].allSatisfy({ (1...1024).contains($0.utf8.count) }) else {
      throw Refusal(.invalidInput, "The audience and the nonce must each be 1 to 1024 bytes long.")
    }
    guard !challenge.audience.utf8.starts(with: "biod:".utf8) else {
      throw Refusal(
        .permissionDenied, "Audiences that start with biod: are the daemon's own. Name your service.")
    }
    _ = try signer.publicKey(named: name, of: request.owner)  // Ask for no touch if there is no key.
    return try await attend(request, within: limit) { [self] in
      let presence = try await checkpoint.check(proof, for: request)
      let detail = "\(presence.method.rawValue), audience \(challenge.audience), \(request.detail)"
      let statement = try signer.sign(challenge, withKey: name, given: presence)
      try store.audit.record(.signed, user: request.owner.name, device: name, detail: detail)
      return statement
    }
  }

  /// A right passcode or password ends a lockout by being checked. Nothing is signed.
  func unlock(_ request: Request, by proof: Proof) async throws {
    guard proof.passcode != nil || proof.password != nil else {
      throw Refusal(.invalidInput, "Unlocking takes the passcode or the password.")
    }
    _ = try await checkpoint.check(proof, for: request)
  }

  /// Enforces the deadline, and audits a request that came to nothing.
  func attend<Value: Sendable>(
    _ request: Request, within limit: Duration?, _ body: @escaping @Loop () async throws -> Value
  ) async throws -> Value {
    do { return try await withDeadline(limit, body) } catch {
      let refusal = Refusal(explaining: error)
      let user = request.owner.name
      if error is CancellationError || error is TimedOut {
        store.audit.note(.abandoned, user: user, detail: request.detail)
      } else if ![.wrongFinger, .wrongPasscode, .wrongPassword, .notEnrolled].contains(refusal.kind) {
        store.audit.note(.refused, user: user, detail: "\(refusal.kind.rawValue), \(request.detail)")
      }
      throw error
    }
  }
}
