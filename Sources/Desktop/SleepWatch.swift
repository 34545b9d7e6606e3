import BiodEventLoop
import BiodPosix

/// Holds the machine back from sleeping until the readers are suspended.
@Loop package final class SleepWatch {
  private let suspend: @Loop () async throws -> Void
  private let resume: @Loop () -> Void
  /// Keeps a sleep and the waking after it in order.
  private let order = Gate()
  private var inhibitor: Descriptor?

  package init(suspend: @escaping @Loop () async throws -> Void, resume: @escaping @Loop () -> Void) {
    self.suspend = suspend
    self.resume = resume
  }

  package func fallAsleep() {
    inOrder { [self] in
      defer { inhibitor = nil }
      try await withDeadline(.seconds(3), suspend)
    }
  }

  package func wake(under logind: Logind) {
    inOrder { [self] in
      resume()
      inhibitor = try await logind.delaySleep(because: "Suspending fingerprint readers")
    }
  }

  private func inOrder(_ step: @escaping @Loop () async throws -> Void) {
    Loop.spawn { [order] in try? await order.pass(step) }
  }
}
