/// A result that one task waits for. The first to be given counts.
@Loop package final class Promise<Value: Sendable> {
  private var result: Result<Value, any Error>?
  private var waiter: UnsafeContinuation<Void, Never>?

  package init() {}

  /// Starts `work` beside the caller. It goes on whether or not anyone waits for it.
  package static func spawn(_ work: @escaping @Loop () async throws -> Value) -> Promise {
    let promise = Promise()
    Loop.spawn { do { promise.fulfil(try await work()) } catch { promise.fail(error) } }
    return promise
  }

  package var isSettled: Bool { result != nil }

  package func fulfil(_ value: Value) { settle(.success(value)) }

  package func fail(_ error: any Error) { settle(.failure(error)) }

  /// Cancelling the waiting task fails the promise.
  package func value() async throws -> Value {
    if result == nil {
      await withTaskCancellationHandler {
        if result == nil { await withUnsafeContinuation { waiter = $0 } }
      } onCancel: {
        Loop.enter { fail(CancellationError()) }
      }
    }
    return try (result ?? .failure(CancellationError())).get()
  }

  private func settle(_ outcome: Result<Value, any Error>) {
    guard result == nil else { return }
    result = outcome
    waiter?.resume()
    waiter = nil
  }
}

/// Lets tasks wait for some state to become true. Whoever changes that state calls `broadcast`.
@Loop package final class Condition {
  /// How often `broadcast` has been called.
  package private(set) var count: Int = 0
  private var waiters: [Promise<Void>] = []

  package init() {}

  package func broadcast() {
    count += 1
    for waiter in waiters { waiter.fulfil(()) }
  }

  package func wait(until isTrue: () -> Bool) async throws {
    while !isTrue() {
      let change = Promise<Void>()
      waiters.append(change)
      defer { waiters.removeAll { $0 === change } }
      try await change.value()
    }
  }
}

/// Lets one task in at a time, in order of arrival.
@Loop package final class Gate {
  private final class Ticket {}

  private var line: [Ticket] = []
  private let moved = Condition()

  package init() {}

  package var isIdle: Bool { line.isEmpty }

  package func pass<Value>(_ body: @Loop () async throws -> Value) async throws -> Value {
    let ticket = Ticket()
    line.append(ticket)
    defer {
      line.removeAll { $0 === ticket }
      moved.broadcast()
    }
    try await moved.wait { line.first === ticket }
    return try await body()
  }
}
