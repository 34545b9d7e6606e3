import BiodEventLoop

/// The child process in which libfprint's drivers run, as the daemon sees it. `DriverHost` is its other side.
///
/// Drivers crash, free memory twice and forget to answer. Here none of that reaches the process that holds the
/// master key, and a call that never ends can be ended by killing it.
@Loop package final class DriverProcess {
  package private(set) var isEnumerated: Bool = false
  /// Since when a driver may be writing firmware, if one may. The process must then be left to finish.
  package private(set) var firmwareBegan: ContinuousClock.Instant? = .now
  private var wasCalled = false
  private var isOutdated = false
  private let child: LinkedChild
  private let link: DriverLink
  private var devices: [Int: ReaderDevice] = [:]
  /// With the reason, if the daemon had one, and the promise of its exit.
  private let ended = Promise<(reason: String?, exit: Promise<Bool>)>()

  /// `found` is called for each device that is there, then `enumerated`, and then `found` for each new one.
  package init(
    _ child: LinkedChild, found: @escaping @Loop (ReaderDevice) -> Void,
    enumerated: @escaping @Loop () -> Void
  ) {
    self.child = child
    link = DriverLink(child.socket)
    link.start { [self] message in
      switch message.kind {
      case .added:
        let device = ReaderDevice(message, in: self)
        devices[message.device] = device
        found(device)
      case .enumerated:
        isEnumerated = true
        enumerated()
      case .firmwareBegins: firmwareBegan = firmwareBegan ?? .now
      case .firmwareEnds: firmwareBegan = nil
      case .outdated: isOutdated = true
      default:
        devices[message.device]?.hear(message)
        if devices[message.device]?.isGone == true { devices[message.device] = nil }
      }
    } broken: { [self] in
      end(because: nil)
    }
    link.send(DriverMessage(.enumerate))
  }

  /// Whether its end says nothing against the next one's start: it has found all its devices and has been given a
  /// call, or it makes way for another search. A scan may begin before the search ends.
  package var startedWell: Bool { isEnumerated && wasCalled || isOutdated }

  /// Kills the process, and fails every call that is under way.
  package func end(because reason: String?) {
    guard !ended.isSettled else { return }
    ended.fulfil((reason, child.end()))
    link.stop()
    firmwareBegan = nil
    for device in devices.values { device.noteProcessEnded() }
    devices = [:]
  }

  /// Returns once it has let go of its devices, with what went wrong. Nil if it left in good order.
  package func waitUntilEnded() async -> String? {
    guard let (reason, exit) = try? await ended.value() else { return nil }
    // A process that is stuck in the kernel does not die at once.
    var wasOrderly = false
    await wait(atMost: .seconds(1)) { wasOrderly = (try? await exit.value()) == true }
    return reason ?? (wasOrderly ? nil : "a reader's driver crashed")
  }

  func send(_ message: DriverMessage, to device: Int) {
    wasCalled = true
    link.send(message, about: device)
  }
}
