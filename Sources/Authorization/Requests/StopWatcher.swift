import BiodEnrollment
import BiodEventLoop

/// Ends the requests of callers that have been stopped. The kernel tells only a process's parent of that, so
/// this looks: at each new request, and a few times a second while any request waits for a finger.
@Loop final class StopWatcher {
  static let interval = Duration.milliseconds(250)

  private var watched: [Int: (request: Request, end: @Loop () -> Void)] = [:]
  private var lastID = 0
  private var timer: Watch?

  /// Runs `body`, and calls `end` if the caller is stopped meanwhile.
  func watching<Value>(
    _ request: Request, end: @escaping @Loop () -> Void, _ body: @Loop () async throws -> Value
  ) async rethrows -> Value {
    lastID += 1
    let id = lastID
    watched[id] = (request, end)
    timer = timer ?? Watch(every: Self.interval) { [self] in check(watched.values) }
    defer {
      watched[id] = nil
      if watched.isEmpty { timer.take()?.cancel() }
    }
    return try await body()
  }

  /// Cancels `body` if the caller is stopped, and reports that as `CallerStopped` once it has cleaned up.
  func cancellingIfStopped(_ request: Request, _ body: @escaping @Loop () async throws -> Void) async throws {
    var failure: (any Error)?
    let task = Loop.spawn { do { try await body() } catch { failure = error } }
    await withTaskCancellationHandler {
      await watching(request, end: task.cancel) { await task.value }
    } onCancel: {
      task.cancel()
    }
    if let failure {
      throw failure is CancellationError && task.isCancelled && !Task.isCancelled ? CallerStopped() : failure
    }
  }

  /// Looks at the oldest few, among which is the one that holds the reader.
  func check() { check(watched.sorted { $0.key < $1.key }.prefix(4).map(\.value)) }

  private func check(_ entries: some Sequence<(request: Request, end: @Loop () -> Void)>) {
    for entry in entries where entry.request.isCallerStopped() { entry.end() }
  }
}

extension Caller {
  /// Runs `request`. If the caller is stopped meanwhile, it runs again from its start once the caller resumes.
  package func repeatingAfterStops<Value>(_ request: @Loop () async throws -> Value) async throws -> Value {
    while true {
      do { return try await request() } catch is CallerStopped {
        while isStopped { try await pause(for: StopWatcher.interval) }
      }
    }
  }
}
