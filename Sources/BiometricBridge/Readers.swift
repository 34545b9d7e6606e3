import BiodEventLoop

/// Every reader that libfprint finds, through hotplug and sleep.
@Loop package final class Readers {
  /// Gives a new `biod-drivers`.
  package typealias StartDrivers = @Loop () throws -> LinkedProcess

  /// Waking re-plugs a USB reader. For this long afterwards, a fault is taken to be part of that.
  private static let wakingTime = Duration.seconds(5)
  /// More than any machine has. Drivers that name others without end must not fill the daemon's memory.
  private static let limit = 64

  /// Every reader seen since start-up, whether or not it is still plugged in.
  package private(set) var known: [Reader] = []
  /// Called when a reader comes or goes, or one of its properties changes.
  package var onChange: @Loop (Reader) -> Void = { _ in }
  package let queue: TurnQueue
  let changes = Condition()
  private(set) var isAsleep = false
  package private(set) var wokeAt: ContinuousClock.Instant?
  private let drivers: Drivers
  private var isEnumerated = false
  private var sleepers: [Reader] = []

  /// The drivers start at once, and find the readers while the daemon does other work.
  package init(drivers start: @escaping StartDrivers) {
    queue = TurnQueue(changes: changes)
    drivers = Drivers(start)
    drivers.start(found: add, searched: noteSearched)
  }

  /// What keeps the drivers from running, for `biodctl doctor`.
  package var problem: String? { drivers.problem }

  package var isDriverSlowToStart: Bool { drivers.isSlowToStart }

  package var present: [Reader] { known.filter(\.isPresent) }

  package var justWoke: Bool { wokeAt.map { .now < $0 + Self.wakingTime } ?? false }

  /// Whether the reader went with sleep, and so should be back in a moment.
  package func isReturning(_ reader: Reader) -> Bool {
    !reader.isPresent && (isAsleep || justWoke) && sleepers.contains { $0 === reader }
  }

  package func waitUntilFound(atMost limit: Duration? = nil) async throws {
    guard !isEnumerated else { return }
    do {
      try await withDeadline(limit) { [self] in try await changes.wait { isEnumerated } }
    } catch is TimedOut {}
  }

  /// Tries `find` now, and each time that a reader changes.
  package func first<Value>(_ find: @Loop () -> Value?) async throws -> Value {
    while true {
      if let found = find() { return found }
      try await changes.wait { [seen = changes.count] in changes.count != seen }
    }
  }

  /// Nil if the bytes are not a print.
  package func describe(_ print: [UInt8]) async throws -> PrintFacts? {
    guard let process = drivers.process else { throw ReaderError.crashed }
    return try await process.describe(print)
  }

  /// Stops every scan, and returns once all readers are suspended.
  package func sleep() async throws {
    guard !isAsleep else { return }
    isAsleep = true
    queue.holder?.interrupt()
    sleepers = present
    var awake = sleepers.count
    for reader in sleepers {
      reader.isAsleep = true
      Loop.spawn { [self] in
        try? await reader.sleep {
          awake -= 1
          changes.broadcast()
          try await changes.wait { !isAsleep }
        }
      }
    }
    try await changes.wait { awake == 0 }
  }

  package func wake() {
    guard isAsleep else { return }
    isAsleep = false
    for reader in sleepers { reader.isAsleep = false }
    wokeAt = .now
    changes.broadcast()
  }

  /// Stops every scan for good and closes the readers, so that the next daemon finds them at rest.
  package func close() async {
    isAsleep = true
    queue.holder?.interrupt()
    for closing in present.map({ $0.reset() }) { await closing.value }
    await drivers.stop()
  }

  /// A reader stays while the drivers' process starts again, and has gone if the new one does not find it.
  private func noteSearched() {
    isEnumerated = true
    for reader in present where reader.device.hasEnded {
      reader.unplug()
      changed(reader)
    }
    changes.broadcast()
  }

  private func add(_ device: ReaderDevice) {
    let returning = known.first { (!$0.isPresent || $0.device.hasEnded) && $0.identity == device.identity }
    guard returning != nil || known.count < Self.limit else { return }
    let reader = returning ?? Reader(device, number: known.count, changes: changes)
    if returning == nil { known.append(reader) } else { reader.plugIn(device) }
    device.onChange = { [self, unowned device] in
      guard reader.device === device else { return }
      if reader.isPresent, device.state[.isRemoved] { reader.unplug() }
      changed(reader)
    }
    changed(reader)
  }

  private func changed(_ reader: Reader) {
    reader.noteChange()
    if reader.feelsFinger { queue.noteContact() }
    onChange(reader)
    changes.broadcast()
  }
}
