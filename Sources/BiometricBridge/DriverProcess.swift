import BiodEventLoop

/// The process in which libfprint's drivers run, as the daemon sees it. `DriverHost` is its other side.
///
/// Drivers crash, free memory twice, forget to answer and parse what any USB device sends. None of that reaches the
/// process that holds the master key. One that is taken over can fake a match, as a forged reader can.
@Loop final class DriverProcess {
  private static let deviceLimit = 16

  private(set) var isEnumerated = false
  /// Since when a driver may be writing firmware, if one may. The process must then be left to finish.
  private(set) var firmwareBegan: ContinuousClock.Instant? = .now
  private var wasCalled = false
  private var isOutdated = false
  private var isLeaving = false
  private let process: LinkedProcess
  private let link: DriverLink
  private var devices: [Int: ReaderDevice] = [:]
  private var descriptions: ArraySlice<Promise<PrintFacts?>> = []
  /// With what went wrong, and the promise of its exit.
  private let ended = Promise<(fault: String?, exit: Promise<Void>)>()

  /// `found` is called for each device that is there, then `enumerated`, and then `found` for each new one.
  init(
    _ process: LinkedProcess, found: @escaping @Loop (ReaderDevice) -> Void,
    enumerated: @escaping @Loop () -> Void
  ) {
    (self.process, link) = (process, DriverLink(process.socket))
    link.start { [self] message in
      switch message.kind {
      case .added:
        guard devices[message.device] == nil, devices.count < Self.deviceLimit else {
          return end(because: "the drivers named one reader twice, or over \(Self.deviceLimit)")
        }
        let device = ReaderDevice(message, in: self)
        devices[message.device] = device
        found(device)
      case .enumerated:
        isEnumerated = true
        enumerated()
      case .described: descriptions.popFirst()?.fulfil(PrintFacts(message))
      case .firmwareBegins: firmwareBegan = firmwareBegan ?? .now
      case .firmwareEnds: firmwareBegan = nil
      case .outdated: isOutdated = true
      case .leaving: isLeaving = true
      default:
        devices[message.device]?.hear(message)
        if devices[message.device]?.isGone == true { devices[message.device] = nil }
      }
    } broken: { [self] in
      end(because: isLeaving ? nil : "a reader's driver crashed")
    }
    link.send(DriverMessage(.enumerate))
  }

  /// Whether its end says nothing against the next one's start: it has found all its devices and has been given a
  /// call, or it makes way for another search. A scan may begin before the search ends.
  var startedWell: Bool { isEnumerated && wasCalled || isOutdated }

  func describe(_ print: [UInt8]) async throws -> PrintFacts? {
    guard !ended.isSettled else { throw ReaderError.crashed }
    let facts = Promise<PrintFacts?>()
    descriptions.append(facts)
    link.send(DriverMessage(.describe, items: [print]))
    return try await withDeadline(ReaderDevice.callTime, facts.value)
  }

  /// Ends the process, and fails every call that is under way.
  func end(because fault: String?) {
    guard !ended.isSettled else { return }
    ended.fulfil((fault, process.end()))
    link.stop()
    firmwareBegan = nil
    for facts in descriptions { facts.fail(ReaderError.crashed) }
    for device in devices.values { device.noteProcessEnded() }
    devices = [:]
  }

  /// Returns once another may start, with what went wrong. Nil if it left in good order.
  func waitUntilEnded() async -> String? {
    guard let (fault, exit) = try? await ended.value() else { return nil }
    // A process that is stuck in the kernel does not die at once.
    await wait(atMost: .seconds(1)) { try? await exit.value() }
    return fault
  }

  func send(_ message: DriverMessage, to device: Int) {
    wasCalled = true
    link.send(message, about: device)
  }
}
