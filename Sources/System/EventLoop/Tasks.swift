package struct TimedOut: Error {
  package init() {}
}

@Loop package func pause(for duration: Duration) async throws {
  let elapsed = Promise<Void>()
  let timer = Watch(every: duration) { elapsed.fulfil(()) }
  defer { timer.cancel() }
  try await elapsed.value()
}

/// Lets all else that is ready go first, for a tenth of a second at most. Work that a client can ask for without
/// end must call this.
@Loop package func giveWay() async throws {
  let turn = Promise<Void>()
  let watches = [Watch(whenIdle: { turn.fulfil(()) }), Watch(every: .milliseconds(100)) { turn.fulfil(()) }]
  defer { for watch in watches { watch.cancel() } }
  try await turn.value()
}

/// Runs `body` as a task of its own, waits for it even when cancelled, and gives `canceller` the means
/// to cancel it.
@Loop func supervise<Value: Sendable>(
  _ body: @escaping @Loop () async throws -> Value, canceller: (Task<Void, Never>) -> Watch?
) async throws -> Value {
  var result: Result<Value, any Error> = .failure(CancellationError())
  let task = Loop.spawn {
    do { result = .success(try await body()) } catch { result = .failure(error) }
  }
  let watch = canceller(task)
  defer { watch?.cancel() }
  await withTaskCancellationHandler {
    await task.value
  } onCancel: {
    task.cancel()
  }
  return try result.get()
}

/// Cancels `body` when the time is up, and reports that as `TimedOut`.
@Loop package func withDeadline<Value: Sendable>(
  _ limit: Duration?, _ body: @escaping @Loop () async throws -> Value
) async throws -> Value {
  guard let limit else { return try await body() }
  do {
    return try await supervise(body) { task in Watch(every: limit) { task.cancel() } }
  } catch is CancellationError where !Task.isCancelled {
    throw TimedOut()
  }
}

/// Waits for `body`, but no longer than `limit`. Unlike `withDeadline`, this leaves it running.
@Loop package func wait(atMost limit: Duration, for body: @escaping @Loop () async -> Void) async {
  let done = Promise<Void>()
  let timer = Watch(every: limit) { done.fulfil(()) }
  defer { timer.cancel() }
  Loop.spawn { done.fulfil(await body()) }
  try? await done.value()
}

/// Runs `body` to its end even if the calling task is cancelled: for cleaning up.
@Loop package func uncancellable(_ body: @escaping @Loop () async throws -> Void) async throws {
  var failure: (any Error)?
  await Loop.spawn { do { try await body() } catch { failure = error } }.value
  if let failure { throw failure }
}

/// Runs the `rivals` side by side, starting them in order. The first to fail or to return a value decides, and the
/// rest are cancelled.
@Loop package func firstResult<Value: Sendable>(of rivals: [@Loop () async throws -> Value?]) async throws
  -> Value
{
  let result = Promise<Value>()
  let tasks = rivals.map { rival in
    Loop.spawn { do { try await rival().map(result.fulfil) } catch { result.fail(error) } }
  }
  defer { for task in tasks { task.cancel() } }
  return try await result.value()
}

/// Runs `body` beside `end`, and cancels the other when one of them is done. Nil if that was `end`.
@Loop package func run<Value: Sendable>(
  _ body: @escaping @Loop () async throws -> Value, until end: @escaping @Loop () async throws -> Void
) async throws -> Value? {
  let ending: @Loop () async throws -> Value?? = { (try? await end()).map { nil } }
  return try await firstResult(of: [ending, { .some(try await body()) }])
}
