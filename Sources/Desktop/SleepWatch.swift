import BiometricBridge
import EventLoop
import Posix

/// Holds the machine back from sleeping until the readers are suspended.
@Loop final class SleepWatch {
  private let readers: Readers
  /// Keeps a sleep and the waking after it in order.
  private let order = Gate()
  private var inhibitor: Descriptor?

  init(readers: Readers) { self.readers = readers }

  func fallAsleep() {
    inOrder { [self] in
      defer { inhibitor = nil }
      try await withDeadline(.seconds(3), readers.sleep)
    }
  }

  func wake(under logind: Logind) {
    inOrder { [self] in
      readers.wake()
      inhibitor = try await logind.delaySleep(because: "Suspending fingerprint readers")
    }
  }

  private func inOrder(_ step: @escaping @Loop () async throws -> Void) {
    Loop.spawn { [order] in try? await order.pass(step) }
  }
}
