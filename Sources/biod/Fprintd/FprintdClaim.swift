import BiodAuthorization
import BiodEventLoop
import BiodProtocol

/// A client's claim on a device, and the one action that it may have under way.
///
/// A claim keeps the reader open and nothing more. Only an action takes a turn, in the same queue as
/// every other service, so an idle claim keeps nobody from the reader.
@Loop final class FprintdClaim {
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

  let user: BusUser
  private(set) var isOpen = false
  private(set) var isReleased = false
  private let reader: ReaderHandle
  private let signals: FprintdSignals
  private var action: Action?
  private var hasMatched = false
  private var isPreempted = false

  init(of reader: ReaderHandle, for user: BusUser, signals: FprintdSignals) {
    self.reader = reader
    self.user = user
    self.signals = signals
    reader.hold()
  }

  var client: BusClient { user.client }

  /// Whether its client has nothing left to do but release it.
  var isFinished: Bool { hasMatched || isReleased }

  func open() async throws {
    do { try await reader.open() } catch {
      // A lock screen asks only once, and its verification opens the reader again.
      guard user.isLockScreen, reader.isAvailable else { throw error }
    }
    isOpen = true
  }

  func requireIdle() throws {
    guard let action else { return }
    // fprintd ends a verification at sleep, so lockers start another on waking. Ours is still running.
    let hasSlept = reader.wokeAt.map { action.startedAt < $0 } ?? false
    guard action.kind == .verify, hasSlept, !action.isStopping else {
      throw FprintdError.inUse("An action is in progress: \(action.kind.rawValue)")
    }
  }

  func startVerifying(_ verify: @escaping AllowedAction) {
    start(.verify, failure: FprintdError.verifyStatus) { [self] in
      try await verify()
      hasMatched = true
      return "verify-match"
    }
  }

  func startEnrolling(_ enroll: @escaping AllowedAction) {
    start(.enroll, failure: FprintdError.enrollStatus) {
      try await enroll()
      return "enroll-completed"
    }
  }

  /// `delete` returns how many prints stayed on the chip.
  func delete(_ delete: @Loop () async throws -> Int) async throws {
    action?.task?.cancel()
    action = Action(kind: .delete, task: nil)
    defer { action = nil }
    guard try await delete() == 0 else { throw FprintdError.leftOnChip }
  }

  func announce(_ event: ScanEvent, of kind: Kind) {
    switch event {
    case .listening(let finger):
      signals.emit("VerifyFingerSelected", [.string(finger?.rawValue ?? "any")], for: client)
    case .badScan(let scan): report(kind, "\(kind.rawValue)-\(FprintdError.status(for: scan))", done: false)
    case .stagePassed: report(kind, "enroll-stage-passed", done: false)
    }
  }

  func stop(_ kind: Kind) async throws {
    guard let running = action else { throw FprintdError.noAction }
    guard running.kind == kind, !running.isStopping else {
      throw FprintdError.inUse("An action is in progress: \(running.kind.rawValue)")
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
  func preempt() {
    if let action, !hasMatched { report(action.kind, "\(action.kind.rawValue)-unknown-error", done: true) }
    isPreempted = true
    isReleased = true
    Loop.spawn { [self] in try? await release() }
  }

  /// The task first runs after the reply to the call has gone: clients ignore signals before that.
  private func start(
    _ kind: Kind, failure: @escaping (any Error) -> String, _ body: @escaping @Loop () async throws -> String
  ) {
    let earlier = action?.task
    earlier?.cancel()
    hasMatched = false
    var startedAt: ContinuousClock.Instant?
    let task = Loop.spawn { [self] in
      await earlier?.value  // Or it would count as another place that asks.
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
    try? await withDeadline(.seconds(3), reader.waitUntilSettled)
    action = nil
  }

  private func report(_ kind: Kind, _ status: String, done: Bool) {
    guard !isPreempted, kind != .delete else { return }
    signals.emit(
      kind == .verify ? "VerifyStatus" : "EnrollStatus", [.string(status), .bool(done)], for: client)
  }
}
