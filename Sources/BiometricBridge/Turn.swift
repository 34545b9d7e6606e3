import BiodEventLoop

/// One request's place in the queue for the readers, and its use of them when its turn comes.
@Loop package final class Turn {
  package enum Event {
    case waiting(for: String)
    case soon
    case paused(WhoListens.Pause)
    /// Every reader that could answer is too hot, and is left to cool.
    case resting
    /// The finger from an earlier touch is still on the reader.
    case fingerNotLifted
  }

  /// How long a reader that has answered may go on, which is usually until the finger lifts.
  private static let liftTime = Duration.seconds(1)
  /// How long a request waits for a lift before it says so.
  private static let silentTime = Duration.milliseconds(1250)

  /// Nil for work on a chip, which takes no touch.
  let claimant: Claimant?
  let isCallerStopped: @Loop () -> Bool
  /// Nil once its caller has been found stopped.
  private(set) var state: WhoListens.State?
  var mustSeeLift = false
  private let readers: Readers
  private let tell: @Loop (Event) -> Void
  private var held: [Reader] = []
  private var operations: [Int: Task<Void, Never>] = [:]
  private var operationCount = 0
  /// The operation that has reported a touch, and may be waiting for the finger to lift.
  private var answered: Int?
  private var isLettingGo = false
  /// Whether the last touch was this turn's own.
  private var isRetry = false

  /// Joins the queue. Call `end` when done.
  package init(
    _ claimant: Claimant?, at readers: Readers, isCallerStopped: @escaping @Loop () -> Bool,
    tell: @escaping @Loop (Event) -> Void
  ) {
    self.claimant = claimant
    self.readers = readers
    self.isCallerStopped = isCallerStopped
    self.tell = tell
    readers.queue.join(self)
  }

  /// Leaves the queue at once. The readers are closed in the background, after the caller has answered.
  package func end(_ ending: WhoListens.Ending = .withdrawn) { readers.queue.leave(self, ending) }

  func enter(_ new: WhoListens.State?, behind front: String?) {
    // What was heard until now was thrown away, so the scan starts again.
    if state == .soon, new == .listening { interrupt() }
    state = new
    switch new {
    case .soon: tell(.soon)
    case .inLine: tell(.waiting(for: front ?? "another session"))
    case .paused(let cause) where claimant?.place.canPause == true: tell(.paused(cause))
    case .paused, .listening, nil: break
    }
  }

  /// Waits for one touch on any reader that has one of `prints`, through pauses, sleep, heat and faults. `cue` is
  /// called each time the readers start to listen, and always before a touch is heard.
  package func touch(
    among prints: [Print], on isUsable: (Reader) -> Bool, cue: @escaping @Loop (Reader) -> Void
  ) async throws -> Touch {
    let (identities, patience) = (Set(prints.map(\.reader)), claimant?.patience ?? .none)
    func candidates() -> [Reader] {
      readers.present.filter { identities.contains($0.identity) && isUsable($0) }
    }
    while true {
      try await waitForTurn()
      let cool = candidates().filter { !$0.device.isHot }
      do {
        guard !cool.isEmpty else { throw candidates().isEmpty ? ReaderError.unplugged : .tooHot }
        guard state == .soon else { return try await listen(on: cool, for: prints, cue: cue) }
        _ = try await listen(on: cool, for: prints, cue: nil)
        readers.queue.handle(.touched)
      } catch is CancellationError {
        try Task.checkCancellation()  // Otherwise its state has changed, or the machine sleeps.
      } catch ReaderError.tooHot where patience >= .heat || candidates().contains(where: \.device.isHot) {
        tell(.resting)
        try await pause(for: .seconds(1))
        try await readers.changes.wait {
          state != .listening || candidates().isEmpty || candidates().contains { !$0.device.isHot }
        }
      } catch ReaderError.unplugged where patience == .heatAndUnplugging {
        try await pause(for: Reader.quietTime)
        try await readers.changes.wait { !candidates().isEmpty }
      } catch is ReaderError where readers.justWoke {
        for reader in cool { reader.reset() }
        try await pause(for: Reader.quietTime)
      }
    }
  }

  /// Runs an operation that cannot be started again, such as an enrolment.
  package func run<Value: Sendable>(
    on reader: Reader, _ body: @escaping @Loop (ReaderDevice) async throws -> Value
  ) async throws -> Value {
    guard !readers.isAsleep else { throw ReaderError.interrupted }
    try await waitForTurn()
    let result = Promise<Value>()
    defer { readers.queue.noteTouch(by: self) }
    start(on: reader, failed: result.fail) { _, device in
      try await device.open()
      try Task.checkCancellation()
      result.fulfil(try await body(device))
    }
    do { return try await result.value() } catch is CancellationError where !Task.isCancelled {
      throw ReaderError.interrupted
    }
  }

  func interrupt(sparing spared: Int? = nil) {
    for (id, task) in operations where id != spared { task.cancel() }
  }

  /// Ends every operation and closes the readers. `done` is told if a finger never lifted.
  func letGo(done: @escaping @Loop (_ fingerIsResting: Bool) -> Void) {
    guard !isLettingGo else { return }
    isLettingGo = true
    isRetry = false
    interrupt(sparing: answered)
    Loop.spawn { [self] in
      let fingerIsResting = await !waitForAnswered()
      try? await readers.changes.wait { operations.isEmpty }
      while let reader = held.popLast() {
        if !readers.isAsleep { reader.watchForLift() }
        try? await reader.release()
      }
      isLettingGo = false
      done(fingerIsResting)
    }
  }

  private func waitForTurn() async throws {
    try await readers.changes.wait {
      failure != nil || readers.queue.holder === self && !isLettingGo && !readers.isAsleep
    }
    if let failure { throw failure }
  }

  /// Why it will not get the readers again.
  private var failure: (any Error)? {
    guard let claimant else { return nil }
    if case .paused(let cause) = state, !claimant.place.canPause { return cause }
    return state == nil ? CallerStopped() : nil
  }

  /// Gives the reader that answered time to finish, and returns whether it did so by itself.
  private func waitForAnswered() async -> Bool {
    guard let id = answered.take(), let operation = operations[id] else { return true }
    let timer = Watch(every: Self.liftTime) { operation.cancel() }
    defer { timer.cancel() }
    await operation.value
    return !operation.isCancelled
  }

  /// With no `cue`, it only finds out whether the reader is touched.
  private func listen(
    on candidates: [Reader], for prints: [Print], cue: (@Loop (Reader) -> Void)?
  ) async throws -> Touch {
    let first = Promise<Touch>()
    var listening = candidates.count
    var isCued = false
    let checksLift = mustSeeLift
    let failed: @Loop (any Error) -> Void = { error in
      listening -= 1
      if listening == 0 { first.fail(error) }
    }
    for reader in candidates {
      let gallery = prints.filter { $0.reader == reader.identity }
      start(on: reader, retries: (claimant?.patience ?? .none).retries, failed: failed) { [self] id, device in
        if cue != nil, checksLift || device.mayHoldFinger { try await waitForLift(from: reader, gallery) }
        try await device.listen(for: gallery) { [self] in
          guard let cue else { return }
          mustSeeLift = false
          if !isCued { cue(reader) }
          isCued = true
        } report: { [self] touch in
          readers.queue.handle(.timePassed)  // A timer can be late.
          guard !first.isSettled, !isLettingGo else { return }
          answered = id
          (isRetry, mustSeeLift) = (cue != nil, cue == nil)
          interrupt(sparing: id)
          readers.queue.noteTouch(by: self)
          first.fulfil(touch)
        }
        throw CancellationError()  // It counts only if the touch came too late to be taken.
      }
    }
    return try await first.value()
  }

  private func waitForLift(from reader: Reader, _ gallery: [Print]) async throws {
    var notice: Watch?
    notice = Watch(every: Self.silentTime) { [self] in
      notice.take()?.cancel()
      tell(.fingerNotLifted)
    }
    defer { notice.take()?.cancel() }
    try await reader.waitForLift(gallery, isRetry: isRetry)
  }

  private func start(
    on reader: Reader, retries: @escaping (ReaderError) -> Int = { _ in 0 },
    failed: @escaping @Loop (any Error) -> Void,
    _ body: @escaping @Loop (_ id: Int, ReaderDevice) async throws -> Void
  ) {
    if !held.contains(where: { $0 === reader }) {
      reader.hold()
      held.append(reader)
    }
    operationCount += 1
    let id = operationCount
    operations[id] = Loop.spawn { [self] in
      do { try await reader.use(retries: retries) { try await body(id, $0) } } catch { failed(error) }
      operations[id] = nil
      readers.changes.broadcast()
    }
  }
}
