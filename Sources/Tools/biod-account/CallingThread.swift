import BiodPosix
import Dispatch

/// Runs an async call on the thread that waits for it. A plain `Task` would start Dispatch's pool, whose threads try
/// to raise their priority, and tell syslog when they may not.
final class CallingThread: TaskExecutor {
  private let jobs = Lock<[UnownedJob]>([])
  private let queued = DispatchSemaphore(value: 0)

  static func run<Answer: Sendable>(_ call: @escaping @Sendable () async throws -> Answer) throws -> Answer {
    let (executor, outcome) = (CallingThread(), Lock<Result<Answer, any Error>?>(nil))
    Task(executorPreference: executor) {
      let result: Result<Answer, any Error>
      do { result = .success(try await call()) } catch { result = .failure(error) }
      outcome.withLock { $0 = result }
    }
    while true {
      executor.queued.wait()
      executor.jobs.withLock { $0.removeFirst() }.runSynchronously(on: executor.asUnownedTaskExecutor())
      if let result = outcome.withLock({ $0 }) { return try result.get() }
    }
  }

  func enqueue(_ job: UnownedJob) {
    jobs.withLock { $0.append(job) }
    queued.signal()
  }
}
