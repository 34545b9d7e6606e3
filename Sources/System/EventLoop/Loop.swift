import BiodCGLib
import BiodPosix

/// The daemon's one thread: GLib's default main context, as an actor.
///
/// libfprint and GDBus call back on that context, so with everything isolated to it there are no locks.
@globalActor package actor Loop {
  package static let shared: Loop = Loop()
  package static var executor: any TaskExecutor { context }
  private static let context = ContextExecutor()

  package nonisolated var unownedExecutor: UnownedSerialExecutor { Self.context.asUnownedSerialExecutor() }

  /// Goes up each time the loop has looked at its sockets and timers.
  @Loop fileprivate(set) static var round = 0

  /// Turns the calling thread into the loop, and starts `main` on it.
  package static func run(_ main: @escaping @Loop () async -> Void) -> Never {
    g_main_context_acquire(nil)
    g_log_set_writer_func(writeUnlessBlocked, nil, nil)
    context.attach()
    spawn(main)
    while true { g_main_context_iteration(nil, 1) }
  }

  /// Starts a task that never leaves this thread. A plain `Task` would start Dispatch's pool, whose
  /// monitor wakes the process every second from then on.
  @discardableResult
  package static func spawn(_ body: @escaping @Loop () async -> Void) -> Task<Void, Never> {
    Task(executorPreference: executor) { await body() }
  }

  /// For callbacks, which the compiler cannot see are made on the loop.
  package static func enter<Value>(_ body: @Loop () -> Value) -> Value {
    context.checkIsolated()
    return withoutActuallyEscaping(body) { unsafeBitCast($0, to: (() -> Value).self)() }
  }
}

/// GLib's and libfprint's own messages must not wait for the log's reader either.
private let writeUnlessBlocked: GLogWriterFunc = { level, fields, count, data in
  let isDebug = level.rawValue & (G_LOG_LEVEL_DEBUG.rawValue | G_LOG_LEVEL_INFO.rawValue) != 0
  return isDebug || logHasRoom() ? g_log_writer_default(level, fields, count, data) : G_LOG_WRITER_HANDLED
}

private let pendingJobs = Lock<[UnownedJob]>([])

private final class ContextExecutor: SerialExecutor, TaskExecutor {
  func enqueue(_ job: consuming ExecutorJob) {
    let job = UnownedJob(job)
    pendingJobs.withLock { $0.append(job) }
    if g_main_context_is_owner(nil) == 0 { g_main_context_wakeup(nil) }
  }

  func checkIsolated() { precondition(g_main_context_is_owner(nil) != 0, "not on the loop") }

  /// Adds a source that is ready whenever there are jobs.
  func attach() {
    let functions = UnsafeMutablePointer<GSourceFuncs>.allocate(capacity: 1)
    functions.initialize(to: GSourceFuncs())
    functions.pointee.prepare = { _, _ in pendingJobs.withLock { $0.isEmpty ? 0 : 1 } }
    functions.pointee.check = { _ in pendingJobs.withLock { $0.isEmpty ? 0 : 1 } }
    functions.pointee.dispatch = { _, run, data in run?(data) ?? 0 }
    let source = g_source_new(functions, guint(MemoryLayout<GSource>.size))
    Callback.attach(to: source) { [self] in runJobs() }
  }

  /// Jobs that make more jobs get a few rounds, and then timers and sockets have their turn.
  @Loop private func runJobs() {
    Loop.round += 1
    for _ in 0..<16 {
      var jobs: [UnownedJob] = []
      pendingJobs.withLock { swap(&$0, &jobs) }
      if jobs.isEmpty { return }
      for job in jobs {
        job.runSynchronously(isolatedTo: asUnownedSerialExecutor(), taskExecutor: asUnownedTaskExecutor())
      }
    }
  }
}
