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
  /// Starts the audience of the daemon's own challenges. No caller can have a statement signed for one.
  static let ownAudiences = "biod:"

  let store: Store
  let settings: Settings
  let readers = Readers()
  let seat: Seat
  let credentials: CredentialStore
  let passwords: SystemPassword
  let checkpoint: Checkpoint
  let signer: ChallengeSigner
  let keychain: Keychain
  let waitingRoom = WaitingRoom()
  let windows = ReuseWindows()
  let stopWatcher = StopWatcher()
  let keyFile: MasterKeyFile
  let clock: () -> Timestamp
  /// What went wrong at start-up, for `biodctl doctor`.
  var problems: [String]
  /// The caller's uid for each question about a change of fingers that polkit has yet to answer.
  var pendingChanges: [UInt32] = []
  private let verifier: Verifier

  init(store: Store, keyFile: MasterKeyFile, settings: Settings, clock: @escaping () -> Timestamp) {
    self.store = store
    self.keyFile = keyFile
    self.settings = settings
    self.clock = clock
    problems = settings.problems
    seat = Seat(readers: readers, loginServices: settings.loginServices, windows: windows)
    verifier = Verifier(audience: Self.ownAudiences + "login", clock: clock)
    signer = ChallengeSigner(store: store)
    keychain = Keychain(store: store)
    credentials = CredentialStore(store: store)
    passwords = SystemPassword(command: ["/proc/self/exe", "--check-password"], clock: clock)
    checkpoint = Checkpoint(
      credentials: credentials, readers: readers, passwords: passwords, audit: store.audit, clock: clock)
  }

  /// Presence releases the user's key, the key signs a fresh challenge, and the signature is verified.
  func logIn(_ request: Request, by proof: Proof, within limit: Duration?) async throws -> Verdict {
    let owner = request.owner
    if request.claimant.isLockScreen { windows.close(of: owner) }
    let key = try signer.key(named: ChallengeSigner.deviceKey, of: owner)
    return try await withPresence(for: request, to: "confirm that it is you", by: proof, within: limit) {
      [self] in
      let device = $0.device
      let challenge = try verifier.issue(to: owner.id)
      let statement = try signer.release(key, given: $0).statement(answering: challenge, at: clock())
      let verdict = try verifier.verify(statement, from: owner.id, key: key.publicKey)
      try store.audit.record(
        .login, user: owner.name, device: device, detail: "\(verdict.method.rawValue), \(request.detail)")
      return verdict
    }
  }

  /// Shows the request to its user, checks their presence, and hands that to `use`. An approvable request
  /// outlasts a missing or locked reader, since the user can still answer it with `approve`.
  func withPresence<Value: Sendable>(
    for request: Request, to action: String, by proof: Proof, within limit: Duration?,
    approvable: Bool = false,
    _ use: @escaping @Loop (consuming Presence) throws -> Value
  ) async throws -> Value {
    let result = Promise<Value>()
    let finish: WaitingRoom.Finish = { presence in
      guard !result.isSettled else { return }
      do { result.fulfil(try use(presence)) } catch {
        result.fail(error)
        throw error
      }
    }
    // A lock screen speaks for itself, and so does a caller that already has the passcode or password.
    let isShown = proof.isFinger && !request.claimant.isLockScreen
    let id = waitingRoom.newID()
    let checking = Loop.spawn { [self] in
      do { try finish(await checkpoint.check(proof, for: request)) } catch {
        let refusal = Refusal(explaining: error)
        guard approvable, refusal.kind != .wrongFinger, !(error is AskerStopped) else {
          return result.fail(error)
        }
        waitingRoom.explain(id, refusal)
      }
    }
    // After the check is queued: if no finger can answer, that is known before a watcher hears of it.
    if isShown {
      waitingRoom.enter(id, request, to: action, approve: approvable ? finish : nil, deny: result.fail)
    }
    let timer = limit.map { Watch(every: $0) { result.fail(TimedOut()) } }
    defer {
      timer?.cancel()
      checking.cancel()
      waitingRoom.leave(id)
    }
    return try await audited(request) {
      guard proof.isFinger else { return try await result.value() }
      return try await stopWatcher.watching(request, end: { result.fail(AskerStopped()) }, result.value)
    }
  }

  /// Answers a waiting request with the approver's own passcode or password.
  func approve(_ id: Int, by approver: Request, proof: Proof) async throws {
    guard !proof.isFinger else {
      throw Refusal(.invalidInput, "Approving takes the passcode or the password.")
    }
    _ = try waitingRoom.approval(for: id, of: approver.owner)
    let presence = try await checkpoint.check(proof, for: approver)
    try waitingRoom.approval(for: id, of: approver.owner)(presence)
  }

  /// A right passcode or password ends a lockout by being checked. Nothing is signed.
  func unlock(_ request: Request, by proof: Proof) async throws {
    guard !proof.isFinger else {
      throw Refusal(.invalidInput, "Unlocking takes the passcode or the password.")
    }
    _ = try await checkpoint.check(proof, for: request)
  }

  /// Audits a request that came to nothing.
  func audited<Value>(_ request: Request, _ body: @Loop () async throws -> Value) async throws -> Value {
    do { return try await body() } catch {
      let refusal = Refusal(explaining: error)
      let user = request.owner.name
      if error is CancellationError || error is TimedOut || error is AskerStopped {
        store.audit.note(.abandoned, user: user, detail: request.detail)
      } else if refusal.kind == .denied {
        try store.audit.record(.denied, user: user, detail: request.detail, burst: 100)
      } else if ![.wrongFinger, .wrongPasscode, .wrongPassword, .notEnrolled].contains(refusal.kind) {
        store.audit.note(.refused, user: user, detail: "\(refusal.kind.rawValue), \(request.detail)")
      }
      throw error
    }
  }
}
