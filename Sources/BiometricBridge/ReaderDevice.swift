import BiodEventLoop
import BiodPosix

/// One device in the drivers' process, from plugging in until it is unplugged or that process ends.
/// It takes one call at a time; `Reader` sees to that. A driver that is late with a call has its process ended,
/// unless any driver there may be writing firmware.
@Loop package final class ReaderDevice {
  private struct Call {
    let finish: @Loop (Result<[Print], any Error>) -> Void
    /// Nil unless it is a scan.
    let hear: (@Loop (DriverMessage) -> Void)?
    /// Opening cannot be cancelled, and has the time of any call.
    var isOpening = false
    var hasAnswered = false
    var isCancelled = false
    /// Its caller has been told that it failed, but the driver still has it.
    var isAbandoned = false
  }

  /// How long a call that needs no finger may take.
  static let callTime = Duration.seconds(10)
  /// How long a call may go on once it is cancelled.
  private static let cancelTime = Duration.seconds(2)
  /// How long a scan may go on after its answer, which is usually until the finger lifts.
  private static let liftTime = Duration.seconds(10)
  /// How long the process may be silent during a scan.
  private static let silentTime = DriverLink.scanningInterval * 3
  /// In bytes. Some forks of libfprint keep a megabyte of features for a finger.
  private static let printLimit = 4 << 20

  let name: String
  let driver: String
  /// The driver and the device id. A print works on the devices of its identity and no others.
  let identity: String
  private(set) var state: DeviceState
  /// Whether its process has ended. The reader comes back as another device.
  private(set) var hasEnded: Bool = false
  /// Whether the last finger that it felt may still be there. Only seeing the reader empty ends that.
  var mayHoldFinger: Bool = false
  /// What it last compared with. A reader can listen only for something.
  var lastGallery: [Print] = []
  var onChange: @Loop () -> Void = {}
  private let process: DriverProcess
  private let number: Int
  private var call: Call?
  private var timer: Task<Void, Never>?
  private var wasLastCallCancelled = false

  init(_ added: DriverMessage, in process: DriverProcess) {
    self.process = process
    number = added.device
    (name, driver) = (added.text(0).printable, added.text(1).printable)
    identity = "\(driver)/\(added.text(2))"
    state = DeviceState(added)
  }

  var isHot: Bool { state[.isHot] }
  var isOpen: Bool { state[.isOpen] }
  var isGone: Bool { state.isGone && call == nil }

  // A cancelled open or close would leave it unknown whether the device is open, so these run to the end.
  func open() async throws { if !isOpen { try await make(DriverMessage(.open)) } }
  func close() async throws { try await make(DriverMessage(.close)) }
  func suspend() async throws { try await make(DriverMessage(.suspend)) }
  func resume() async throws { try await make(DriverMessage(.resume)) }
  package func clearChip() async throws { try await make(DriverMessage(.clear)) }

  /// For comparing a new finger with the old, where a print that the chip has lost matches nothing.
  package func match(_ gallery: [Print], report: @escaping @Loop (Touch) -> Void) async throws {
    do { try await listen(for: gallery, report: report) } catch ReaderError.notOnChip { report(.noMatch) }
  }

  /// Opens the reader, calls `began`, and reports one touch as soon as it is known. The call may go on until the
  /// finger lifts, and an error in that time changes nothing. Without identify, the reader compares
  /// with the first print only. A chip that has lost a print says so without waiting for a touch.
  func listen(
    for gallery: [Print], began: @escaping @Loop () -> Void = {}, report: @escaping @Loop (Touch) -> Void
  ) async throws {
    guard state[.canIdentify] || !gallery.isEmpty else { throw ReaderError.notOnChip }
    lastGallery = gallery
    var reported = false
    do {
      try await makeCancellable(DriverMessage(.listen, items: gallery.map(\.bytes))) { [self] message in
        if message.kind == .listening, call?.isOpening == true {
          call?.isOpening = false
          guard call?.isCancelled == false else { return expectWord(within: Self.cancelTime) }
          expectWord(within: Self.silentTime)
          began()
        }
        guard !reported, call?.isOpening == false, let touch = Touch(message, among: gallery) else { return }
        reported = true
        call?.hasAnswered = true
        if call?.isCancelled == false { after(Self.liftTime) { [self] in cancel() } }
        report(touch)
      }
    } catch {
      if !reported { throw error }
    }
    if reported { noteTouchOver() }
  }

  /// Takes as many touches as the reader wants. `progress` gets the stages done, or why one was not.
  package func enroll(
    fingerNumber: Int, user: String, progress: @escaping @Loop (_ done: Int, BadScan?) -> Void
  ) async throws -> Print {
    defer { noteTouchOver() }
    let order = DriverMessage(.enroll, numbers: [fingerNumber], texts: [user])
    let prints = try await makeCancellable(order) { message in
      progress(message.number(0) ?? 0, message.number(1).flatMap(BadScan.init(rawValue:)))
    }
    guard let enrolled = prints.first, (1...Self.printLimit).contains(enrolled.bytes.count) else {
      throw ReaderError.failed("the driver returned no print")
    }
    lastGallery = [enrolled]
    return enrolled
  }

  package func printsOnChip() async throws -> [Print] {
    try await makeCancellable(DriverMessage(.list))
  }

  package func deleteFromChip(_ print: Print) async throws {
    try await makeCancellable(DriverMessage(.delete, items: [print.bytes]))
  }

  package func describe(_ print: Print) async throws -> PrintFacts? {
    try await process.describe(print.bytes)
  }

  func hear(_ message: DriverMessage) {
    switch message.kind {
    case .changed:
      state = DeviceState(message)
      onChange()
    case .done: finish(.success(message.items.map { Print($0, for: identity) }))
    case .cancelled: finish(.failure(CancellationError()))
    case .failed: finish(.failure(ReaderError(message)))
    case .scanning:
      if let call, !call.isOpening, !call.hasAnswered, !call.isCancelled {
        expectWord(within: Self.silentTime)
      }
    default: call?.hear?(message)
    }
  }

  func noteProcessEnded() {
    hasEnded = true
    state.clear([.isOpen, .isHot, .needsFinger, .feelsFinger])
    finish(.failure(state[.isRemoved] ? ReaderError.unplugged : .crashed))
    onChange()
  }

  /// A swipe ends with the finger off the reader, and libfprint ends a scan of images only once it is off.
  /// A chip may answer and finish under a finger that stays.
  private func noteTouchOver() {
    mayHoldFinger = !state[.isSwipe] && (!state[.takesImages] || wasLastCallCancelled || hasEnded)
  }

  /// Cancelling the task cancels the call, which still returns only once the driver has finished with it.
  @discardableResult
  private func makeCancellable(_ order: DriverMessage, hear: (@Loop (DriverMessage) -> Void)? = nil)
    async throws -> [Print]
  {
    try await withTaskCancellationHandler {
      try Task.checkCancellation()
      return try await make(order, hear: hear)
    } onCancel: {
      Loop.enter { cancel() }
    }
  }

  @discardableResult
  private func make(_ order: DriverMessage, hear: (@Loop (DriverMessage) -> Void)? = nil) async throws
    -> [Print]
  {
    guard !state.isGone else { throw ReaderError.unplugged }
    guard !hasEnded else { throw ReaderError.crashed }
    guard call?.isAbandoned != true else { throw ReaderError.starting }
    return try await withUnsafeThrowingContinuation { continuation in
      let isOpening = order.kind == .listen
      call = Call(finish: { continuation.resume(with: $0) }, hear: hear, isOpening: isOpening)
      process.send(order, to: number)
      expectWord(within: hear == nil || isOpening ? Self.callTime : Self.silentTime)
    }
  }

  private func cancel() {
    guard call?.isCancelled == false else { return }
    call?.isCancelled = true
    process.send(DriverMessage(.cancel), to: number)
    if call?.isOpening == false { expectWord(within: Self.cancelTime) }
  }

  private func finish(_ result: Result<[Print], any Error>) {
    guard let call = call.take() else { return }
    timer.take()?.cancel()
    wasLastCallCancelled = call.isCancelled
    call.finish(result)
  }

  private func expectWord(within time: Duration) {
    after(time) { [self] in
      guard process.firmwareBegan == nil else { return abandon() }
      finish(.failure(ReaderError.hung))
      process.end(because: "the driver \(driver) stopped answering")
    }
  }

  /// Lets the caller go on to the password, and goes on waiting for the driver.
  private func abandon() {
    if call?.hear != nil { cancel() }
    finish(.failure(ReaderError.starting))
    call = Call(finish: { _ in }, hear: nil, isCancelled: true, isAbandoned: true)
    expectWord(within: Self.callTime)
  }

  /// Takes the place of the step that was due.
  private func after(_ time: Duration, _ step: @escaping @Loop () -> Void) {
    timer?.cancel()
    timer = Loop.spawn {
      try? await pause(for: time)
      // If it is the daemon that was held up, the answer is waiting to be read.
      if !Task.isCancelled { try? await giveWay() }
      if !Task.isCancelled { step() }
    }
  }
}
