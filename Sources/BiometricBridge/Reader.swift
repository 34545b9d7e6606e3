import BiodEventLoop
import BiodPosix

/// A fingerprint reader. It stays the same object when it comes back as a new device, after it was unplugged
/// or the drivers' process ended.
@Loop package final class Reader {
  /// Counts up from 0 in order of first appearance.
  package let number: Int
  /// The driver and the device id. A print works on the readers of its identity and no others.
  package let identity: String
  package private(set) var isPresent: Bool = true
  private(set) var device: ReaderDevice
  /// How many times a finger has been felt.
  private(set) var contacts = 0
  private var holders = 0
  private var isInUse = false
  /// While it sleeps the gate is shut, and callers that must answer at once do not wait at it.
  var isAsleep = false
  /// Listens for the last finger to lift, until anything else wants the reader.
  var liftWatch: Task<Void, Never>?
  private let gate = Gate()
  private let changes: Condition

  init(_ device: ReaderDevice, number: Int, changes: Condition) {
    self.changes = changes
    self.device = device
    self.number = number
    identity = device.identity
  }

  package var name: String { device.name }
  package var driver: String { device.driver }
  package var isOpen: Bool { device.isOpen }
  package var isSwipe: Bool { device.state[.isSwipe] }
  package var enrollStages: Int { device.state.enrollStages }
  package var canIdentify: Bool { device.state[.canIdentify] }
  package var storesPrints: Bool { device.state[.storesPrints] }
  package var canListPrints: Bool { device.state[.canListPrints] }
  package var canClearPrints: Bool { device.state[.canClearPrints] }
  package var refusesDuplicates: Bool { device.state[.refusesDuplicates] }
  package var needsFinger: Bool { device.state[.needsFinger] }
  package var feelsFinger: Bool { device.state[.feelsFinger] }

  /// Readers that are not on USB are always built in.
  package var isExternal: Bool { usbDevice?.isExternal ?? false }

  package var usbDevice: USBDevice? {
    device.state.usbPlace.flatMap { place in USBDevice.all().first { ($0.bus, $0.address) == place } }
  }

  /// Keeps the reader open, once something has opened it, until the matching `release`.
  package func hold() { holders += 1 }

  /// Opens the reader now, to learn whether it can be. One that is open may be in the middle of a scan.
  package func open() async throws {
    if !isPresent || !(isInUse || isAsleep) { try await use { try await $0.open() } }
  }

  package func release() async throws {
    holders -= 1
    guard holders == 0 else { return }
    let close: @Loop () async throws -> Void = { [self] in
      try await gate.pass { if holders == 0, device.isOpen { try await device.close() } }
    }
    if isAsleep { Loop.spawn { try? await close() } } else { try await uncancellable(close) }
    guard isPresent else { throw ReaderError.unplugged }
  }

  /// Waits for the reader to be free, and runs `body`. The caller must hold it.
  func use<Value>(_ body: @Loop (ReaderDevice) async throws -> Value) async throws -> Value {
    liftWatch?.cancel()
    return try await useInTurn(body)
  }

  func useInTurn<Value>(_ body: @Loop (ReaderDevice) async throws -> Value) async throws -> Value {
    try await gate.pass {
      try await changes.wait { !isPresent || !self.device.hasEnded }
      guard isPresent else { throw ReaderError.unplugged }
      try Task.checkCancellation()
      isInUse = true
      defer { isInUse = false }
      return try await body(device)
    }
  }

  /// Closes the reader even if it is held. The next `use` opens it afresh.
  @discardableResult
  func reset() -> Task<Void, Never> {
    liftWatch?.cancel()
    return Loop.spawn { [gate, device] in
      try? await gate.pass { if device.isOpen { try await device.close() } }
    }
  }

  /// Suspends the reader, and lets nothing use it until `waking` returns.
  func sleep(until waking: @Loop () async throws -> Void) async throws {
    liftWatch?.cancel()
    try await gate.pass {
      let device = device
      // Sleep may unplug a USB reader, and libfprint can never close one that went while suspended.
      if device.isOpen, device.state.usbPlace != nil { try? await device.close() }
      try? await device.suspend()  // Even a suspend that fails must be paired with a resume.
      try await waking()
      try await device.resume()
    }
  }

  func noteChange() {
    guard feelsFinger else { return }
    contacts += 1
    if !isSwipe { device.mayHoldFinger = true }
  }

  func unplug() {
    isPresent = false
    reset()  // libfprint lets go of a removed device only once it is closed.
  }

  func plugIn(_ device: ReaderDevice) {
    if isPresent { device.mayHoldFinger = self.device.mayHoldFinger }  // Only its driver is new.
    self.device = device
    isPresent = true
  }
}
