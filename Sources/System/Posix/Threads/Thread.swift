import Glibc

/// Runs work that is slow, or blocks, on a thread of its own, which ends with it.
package func onOwnThread<Value: Sendable>(_ work: @escaping @Sendable () throws -> Value) async throws
  -> Value
{
  try await withUnsafeThrowingContinuation { continuation in
    do { try startThread { continuation.resume(with: Result(catching: work)) } } catch {
      continuation.resume(throwing: error)
    }
  }
}

package func startThread(_ work: @escaping @Sendable () -> Void) throws(SystemError) {
  pthread_detach(try makeThread(work))
}

/// Runs `work` on a thread of its own while this one runs `body`, and returns once both have ended. An error of
/// `work`'s comes first.
package func sideBySide<Value>(_ work: @escaping @Sendable () throws -> Void, _ body: () throws -> Value)
  throws
  -> Value
{
  let outcome = Lock<Result<Void, any Error>>(.success(()))
  let thread = try makeThread {
    let result = Result(catching: work)
    outcome.withLock { $0 = result }
  }
  let result = Result(catching: body)
  pthread_join(thread, nil)
  try outcome.withLock { try $0.get() }
  return try result.get()
}

private func makeThread(_ work: @escaping @Sendable () -> Void) throws(SystemError) -> pthread_t {
  let job = Unmanaged.passRetained(ThreadJob(run: work))
  var thread = pthread_t()
  let code = pthread_create(&thread, nil, threadMain, job.toOpaque())
  guard code == 0 else {
    job.release()
    throw SystemError(action: "start a thread", code: code)
  }
  return thread
}

package func sleepThread(for duration: Duration) {
  usleep(useconds_t(clamping: Int(duration / .microseconds(1))))
}

private final class ThreadJob {
  let run: @Sendable () -> Void

  init(run: @escaping @Sendable () -> Void) { self.run = run }
}

private func threadMain(_ data: UnsafeMutableRawPointer?) -> UnsafeMutableRawPointer? {
  if let data { Unmanaged<ThreadJob>.fromOpaque(data).takeRetainedValue().run() }
  return nil
}
