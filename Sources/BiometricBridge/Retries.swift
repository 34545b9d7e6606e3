import BiodEventLoop

extension Claimant.Patience {
  /// How many times in a row a reader is reset and asked again after this fault. A lock screen asks only once.
  /// A crash is over at once and may have been another reader's, so every request goes on after one.
  func retries(after fault: ReaderError) -> Int {
    switch fault {
    case .crashed: self == .heatAndUnplugging ? 5 : 2
    case .garbled, .timedOut, .hung, .starting, .failed: self == .heatAndUnplugging ? 5 : 0
    case .unplugged, .tooHot, .chipFull, .duplicate, .notOnChip, .interrupted: 0
    }
  }
}

extension Reader {
  /// A fault after listening for this long starts the count afresh.
  private static let steadyTime = Duration.seconds(60)

  /// `use`, and again after each fault while `retries` allows. The pauses triple: five take 12 seconds.
  func use(retries: (ReaderError) -> Int, _ body: @Loop (ReaderDevice) async throws -> Void) async throws {
    var faults = 0
    while true {
      let began = ContinuousClock.now
      do { return try await use(body) } catch let fault as ReaderError {
        try Task.checkCancellation()  // Whoever gave up the reader is not failed by how its scan ended.
        if began + Self.steadyTime < .now { faults = 0 }
        guard faults < retries(fault) else { throw fault }
      }
      await reset().value
      try await pause(for: (0..<faults).reduce(.milliseconds(100)) { delay, _ in delay * 3 })
      faults += 1
    }
  }
}
