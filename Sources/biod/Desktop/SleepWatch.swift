import BiometricBridge
import Bus
import EventLoop
import Posix

/// Holds the machine back from sleeping until the readers are suspended.
@Loop final class SleepWatch {
  private let readers: Readers
  private let manager: RemoteObject
  /// Keeps a sleep and the waking after it in order.
  private let order = Gate()
  private var inhibitor: Descriptor?

  init(readers: Readers, manager: RemoteObject) {
    self.readers = readers
    self.manager = manager
  }

  func prepare(forSleep: Bool, on bus: Bus) {
    Loop.spawn { [self] in
      try? await order.pass {
        if forSleep {
          defer { inhibitor = nil }
          try await withDeadline(.seconds(3)) { [readers] in try await readers.sleep() }
        } else {
          readers.wake()
          inhibitor = try await bus.open(
            manager, "Inhibit",
            ["sleep", "biod", "Suspending fingerprint readers", "delay"].map(BusValue.string))
        }
      }
    }
  }
}
