import BiodEventLoop
import BiodPresence
import BiodSQLite

/// Ends the requests of callers that have been stopped. The kernel tells only a process's parent of that, so
/// this looks, a few times a second while any request waits for a finger.
@Loop final class StopWatcher {
  static let interval = Duration.milliseconds(250)

  private var watched: [Int: (request: Request, end: @Loop () -> Void)] = [:]
  private var lastID = 0
  private var timer: Watch?

  /// Runs `body`, and calls `end` if the caller is stopped meanwhile.
  private func watching<Value>(
    _ request: Request, end: @escaping @Loop () -> Void, _ body: @Loop () async throws -> Value
  ) async rethrows -> Value {
    lastID += 1
    let id = lastID
    watched[id] = (request, end)
    timer =
      timer
      ?? Watch(every: Self.interval) { [self] in
        for entry in watched.values where entry.request.isCallerStopped() { entry.end() }
      }
    defer {
      watched[id] = nil
      if watched.isEmpty { timer.take()?.cancel() }
    }
    return try await body()
  }

  /// It never returns.
  func failWhenStopped<Value: Sendable>(_ request: Request) async throws -> Value {
    let stopped = Promise<Value>()
    return try await watching(request, end: { stopped.fail(CallerStopped()) }, stopped.value)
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
