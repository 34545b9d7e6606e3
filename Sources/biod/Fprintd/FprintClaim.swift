import BiodProtocol
import BiometricBridge
import Bus
import Enrollment
import EventLoop

/// A client's claim on a device, and the one action that it may have under way.
///
/// A claim keeps the reader open and nothing more. Only an action takes a turn, in the same queue as
/// every other door, so an idle claim keeps nobody from the reader.
@Loop final class FprintClaim {
  enum Kind: String {
    case verify, enroll, delete
  }

  /// It lasts from its start until the client stops it, even after its result.
  private struct Action {
    let kind: Kind
    let task: Task<Void, Never>?
    let startedAt = ContinuousClock.now
    var isStopping = false
  }

  let peer: BusPeer
  let user: String
  private(set) var isOpen = false
  private(set) var isReleased = false
  private let reader: Reader
  private let caller: Caller
  private let authority: Authority
  private let signals: FprintSignals
  private var action: Action?
  private var hasMatched = false
  private var isOusted = false

  init(
    of reader: Reader, for user: String, by peer: BusPeer, caller: Caller, authority: Authority,
    signals: FprintSignals
  ) {
    self.reader = reader
    self.user = user
    self.peer = peer
    self.caller = caller
    self.authority = authority
    self.signals = signals
    reader.hold()
  }

  /// Whether its client has nothing left to do but release it.
  var isSpent: Bool { hasMatched || isReleased }

  func open() async throws {
    if !authority.readers.isReturning(reader) { try await reader.open() }
    isOpen = true
  }

  func requireIdle() throws {
    guard let action else { return }
    // fprintd ends a verification at sleep, so lockers start another on waking. Ours is still running.
    let hasSlept = authority.readers.wokeAt.map { action.startedAt < $0 } ?? false
    guard action.kind == .verify, hasSlept, !action.isStopping else {
      throw FprintError.inUse("An action is in progress: \(action.kind.rawValue)")
    }
  }

  func startVerifying(_ asked: Finger?) async throws {
    let admitted = try await admit(user)
    var hoped = admitted
    if waitsForLid(admitted) { hoped.canReach = { _ in true } }
    let usable = try authority.checkpoint.usableFingers(asked, for: hoped)
    // Clients expect a reader that cannot identify to take only the finger that it names.
    let finger = asked ?? (reader.canIdentify ? nil : usable.first { $0.reader == reader.identity }?.finger)
    start(.verify, failure: FprintError.verifyStatus) { [self] in
      var first: Request? = admitted
      try await caller.repeatingAfterStops {
        let request =
          if let request = first.take() { request } else { try await authority.admit(caller, for: user) }
        try await verify(finger, for: onceLidIsOpen(request, for: finger))
      }
      hasMatched = true
      return "verify-match"
    }
  }

  func startEnrolling(_ finger: Finger, _ permit: Polkit.ChangePermit) async throws {
    var request = try await admit(user)
    request.tell = { [self] notice in
      if case .badScan(let scan) = notice {
        report(.enroll, "enroll-" + FprintError.status(for: scan), done: false)
      }
      if case .stage(let done, _) = notice, done > 0 { report(.enroll, "enroll-stage-passed", done: false) }
    }
    let consent = authority.consent(from: permit, to: request)
    start(.enroll, failure: FprintError.enrollStatus) { [self] in
      try await authority.enroll(finger, on: reader, style: .counted, with: consent)
      return "enroll-completed"
    }
  }

  /// Deletes one finger, or all of them, from this device.
  func delete(_ finger: Finger?, of user: String, _ permit: Polkit.ChangePermit) async throws {
    let request = try await admit(user)
    let entries = try authority.credentials.of(request.owner).fingers(finger, on: reader)
    guard !entries.isEmpty else { throw FprintError.noPrints }
    action?.task?.cancel()
    action = Action(kind: .delete, task: nil)
    defer { action = nil }
    let left = try await authority.delete(entries, with: authority.consent(from: permit, to: request))
    guard left == 0 else { throw FprintError.leftOnChip }
  }

  func stop(_ kind: Kind) async throws {
    guard let running = action else { throw FprintError.noAction }
    guard running.kind == kind, !running.isStopping else {
      throw FprintError.inUse("An action is in progress: \(running.kind.rawValue)")
    }
    action?.isStopping = true
    await finishAction()
  }

  func release() async throws {
    isReleased = true
    if action?.kind == .delete {
      Loop.spawn { [reader] in try? await reader.release() }
      throw Refusal(.unavailable, "The claim is released, but a deletion is still running")
    }
    await finishAction()
    try await reader.release()
  }

  /// Ends the claim for another client's sake.
  func oust() {
    if let action, !hasMatched { report(action.kind, "\(action.kind.rawValue)-unknown-error", done: true) }
    isOusted = true
    isReleased = true
    Loop.spawn { [self] in try? await release() }
  }

  /// Admission waits for logind, and meanwhile the claim may have gone or another action begun.
  private func admit(_ user: String) async throws -> Request {
    let request = try await authority.admit(caller, for: user)
    guard !isReleased else { throw FprintError.unclaimed }
    try requireIdle()
    return request
  }

  private func verify(_ finger: Finger?, for request: Request) async throws {
    var request = request
    var isCued = false
    request.claimant.patience = request.claimant.isLockScreen ? .heatAndUnplugging : .none
    request.claimant.yieldsAfter = .seconds(30)
    request.tell = { [self] notice in
      if case .badScan(let scan) = notice {
        report(.verify, "verify-" + FprintError.status(for: scan), done: false)
      }
      guard case .touch(let selected, _) = notice, !isCued else { return }
      isCued = true
      signals.emit("VerifyFingerSelected", [.string(selected?.rawValue ?? "any")], for: peer)
    }
    _ = try await authority.logIn(request, by: Proof(finger: finger, tries: 1), within: nil)
  }

  /// A locker asks only once: as the lid shuts, or on waking, which logind may announce before it knows
  /// that the lid has opened.
  private func waitsForLid(_ request: Request) -> Bool {
    !request.canReach(reader) && (request.claimant.isLockScreen || authority.readers.justWoke)
  }

  /// Returns at once if another reader can answer. logind does not announce the lid, so this asks again.
  private func onceLidIsOpen(_ request: Request, for finger: Finger?) async throws -> Request {
    var request = request
    while waitsForLid(request), (try? authority.checkpoint.usableFingers(finger, for: request)) == nil {
      try await pause(for: authority.readers.justWoke ? .milliseconds(100) : .seconds(1))
      request = try await authority.admit(caller, for: user)
    }
    return request
  }

  /// The task first runs after the reply to the call has gone: clients ignore signals before that.
  private func start(
    _ kind: Kind, failure: @escaping (any Error) -> String, _ body: @escaping @Loop () async throws -> String
  ) {
    action?.task?.cancel()
    hasMatched = false
    var startedAt: ContinuousClock.Instant?
    let task = Loop.spawn { [self] in
      let status: String
      do { status = try await body() } catch { status = failure(error) }
      if action?.startedAt == startedAt { report(kind, status, done: true) }
    }
    action = Action(kind: kind, task: task)
    startedAt = action?.startedAt
  }

  private func finishAction() async {
    guard let task = action?.task else { return }
    task.cancel()
    await task.value
    try? await withDeadline(.seconds(3)) { [authority] in try await authority.readers.queue.waitUntilSettled()
    }
    action = nil
  }

  private func report(_ kind: Kind, _ status: String, done: Bool) {
    guard !isOusted, kind != .delete else { return }
    signals.emit(
      kind == .verify ? "VerifyStatus" : "EnrollStatus", [.string(status), .bool(done)], for: peer)
  }
}
