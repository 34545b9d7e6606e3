import BiodDriverProtocol
import BiodEventLoop
import BiodFprint
import BiodPosix

/// Makes the calls that the daemon sends, and reports back. `DriverProcess` is the daemon's side.
@Loop final class DriverHost {
  private let link = DriverLink(.input)
  private lazy var firmware = FirmwareGuard(telling: link)
  private var drivers: [Int: Driver] = [:]
  /// What the daemon was last told of each.
  private var states: [Int: DeviceState] = [:]
  private var calls: [Int: Task<Void, Never>] = [:]
  private var added = 0

  func start() {
    link.start(hear: hear, broken: firmware.exit)
    firmware.exitWhenToldTo()
  }

  private func enumerate() {
    // Enumerating turns the loop from inside, so it gets a source of its own, which is blocked meanwhile.
    var timer: Watch?
    timer = Watch(every: .zero) { [self] in
      timer.take()?.cancel()
      watchForLateReaders()
      firmware.begin()
      Driver.enumerate(add)
      Driver.beforeEachProbe(firmware.coverUntilIdle)
      firmware.end()
      link.send(DriverMessage(.enumerated))
    }
  }

  private func watchForLateReaders() {
    do {
      try LateReaders().watch { [self] in
        !drivers.isEmpty
      } appeared: { [self] in
        link.send(DriverMessage(.outdated))
        firmware.exit()
      }
    } catch {
      log("\(error); an SPI reader that appears later will not be found")
    }
  }

  private func add(_ driver: Driver) {
    added += 1
    let (number, state) = (added, driver.state)
    (drivers[number], states[number]) = (driver, state)
    link.send(DriverMessage(.added, numbers: state.numbers, texts: driver.names), about: number)
    // A finger that is not there is gone again before the driver returns to the loop.
    let waits = driver.has(.feelsFingerAtEveryStop)
    driver.onChange { [self] in
      if waits { Loop.spawn { [self] in announce(number) } } else { announce(number) }
    }
  }

  private func announce(_ number: Int) {
    guard let driver = drivers[number] else { return }
    let state = driver.state
    if states.updateValue(state, forKey: number) != state {
      link.send(DriverMessage(.changed, numbers: state.numbers), about: number)
    }
    // If the driver crashes next, the daemon must still know to wait for that finger to lift.
    if state[.feelsFinger] { link.flush() }
    if state[.isRemoved] { leaveIfOpenOnUSB(state) }
    if state.isGone, calls[number] == nil { (drivers[number], states[number]) = (nil, nil) }
  }

  /// Several drivers crash when they close a reader that has been unplugged, so none is asked to. The daemon
  /// starts another process, and whoever used another reader listens again.
  private func leaveIfOpenOnUSB(_ unplugged: DeviceState) {
    if unplugged[.isOpen], unplugged.usbPlace != nil { firmware.exit() }
  }

  private func hear(_ order: DriverMessage) {
    let number = order.device
    if order.kind == .enumerate { return enumerate() }
    if order.kind == .describe {
      return link.send(order.items.first.flatMap(LoadedPrint.facts)?.message ?? DriverMessage(.described))
    }
    if order.kind == .cancel { return calls[number]?.cancel() ?? () }
    guard let driver = drivers[number] else { return link.send(ReaderError.unplugged.message, about: number) }
    calls[number] = Loop.spawn { [self] in
      var (answer, wasUnplugged) = (DriverMessage(.cancelled), false)
      do {
        // A driver may have work left over, and would take the new call for the one that it belongs to.
        try await giveWay()
        answer = try await DriverMessage(.done, items: obey(order, with: driver).map { try $0.serialized() })
      } catch let error as ReaderError {
        (answer, wasUnplugged) = (error.message, error == .unplugged)
      } catch {
        if !(error is CancellationError) { answer = ReaderError.failed("\(error)").message }
      }
      calls[number] = nil
      announce(number)
      link.send(answer, about: number)
      // A transfer can fail before libfprint has heard of the unplugging.
      if wasUnplugged { leaveIfOpenOnUSB(driver.state) }
    }
  }

  private func obey(_ order: DriverMessage, with driver: Driver) async throws -> [LoadedPrint] {
    func tell(_ message: DriverMessage) { link.send(message, about: order.device) }
    // One that this libfprint cannot read must not cost the others their turn.
    let prints =
      [.listen, .delete].contains(order.kind) ? order.items.map { LoadedPrint(serialized: $0) } : []
    let readable = prints.compactMap { $0 }
    guard readable.isEmpty == prints.isEmpty else { throw ReaderError.failed("a print is damaged") }
    let isScan = order.kind == .listen || order.kind == .enroll
    let timer = isScan ? Watch(every: DriverLink.scanningInterval) { tell(DriverMessage(.scanning)) } : nil
    defer { timer?.cancel() }
    switch order.kind {
    case .open: try await open(driver)
    case .close: try await driver.close()
    case .suspend: try await driver.suspend()
    case .resume: try await driver.resume()
    case .clear: try await driver.clearChip()
    case .list: return try await driver.printsOnChip()
    case .delete: for print in readable { try await driver.deleteFromChip(print) }
    case .listen:
      if !driver.state[.isOpen] { try await open(driver) }
      try Task.checkCancellation()
      tell(DriverMessage(.listening))
      try await driver.listen(for: readable) { scan in
        switch scan {
        case .match(let print):
          tell(DriverMessage(.match, numbers: prints.indices.filter { prints[$0] === print }))
        case .noMatch: tell(DriverMessage(.noMatch))
        case .badScan(let advice): tell(DriverMessage(.badScan, numbers: [advice.rawValue]))
        }
      }
    case .enroll:
      let print = try await driver.enroll(fingerNumber: order.number(0) ?? 0, user: order.text(0)) {
        tell(DriverMessage(.stage, numbers: [$0] + ($1.map { [$0.rawValue] } ?? [])))
      }
      return [print]
    default: throw ReaderError.failed("\(order.kind) is not a call")
    }
    return []
  }

  private func open(_ driver: Driver) async throws {
    guard !driver.wasOpened else { return try await driver.open() }
    firmware.begin()
    defer { firmware.end() }
    try await driver.open()
  }
}
