import BiodBiometricBridge
import BiodEventLoop

/// Why a scan was of no use, and what went wrong with a reader. fprintd's API has a word for each.
package typealias BadScan = BiodBiometricBridge.BadScan
package typealias ReaderError = BiodBiometricBridge.ReaderError
/// Why a request had to give up the finger.
package typealias Pause = WhoListens.Pause

/// A reader as a service sees it. A service can describe it and keep it open, but cannot scan with it.
@Loop package struct ReaderHandle {
  let reader: Reader
  let readers: Readers

  package var number: Int { reader.number }
  package var name: String { reader.name }
  package var isSwipe: Bool { reader.isSwipe }
  package var isOpen: Bool { reader.isOpen }
  package var feelsFinger: Bool { reader.feelsFinger }
  package var needsFinger: Bool { reader.needsFinger }
  /// The touches that an enrolment over the bus takes.
  package var enrollStages: Int { reader.enrollStages + (reader.canIdentify ? 1 : 0) }
  /// Whether it is plugged in, or went with sleep and should be back in a moment.
  package var isAvailable: Bool { reader.isPresent || readers.isReturning(reader) }
  /// When the machine last woke from sleep.
  package var wokeAt: ContinuousClock.Instant? { readers.wokeAt }

  /// Keeps the reader open, once something has opened it, until the matching `release`.
  package func hold() { reader.hold() }

  package func open() async throws { if !readers.isReturning(reader) { try await reader.open() } }

  package func release() async throws { try await reader.release() }

  /// Returns once no request that has ended is still using a reader.
  package func waitUntilSettled() async throws { try await readers.queue.waitUntilSettled() }
}

/// The readers, as a service sees them.
@Loop package struct ReaderHandles {
  let readers: Readers

  /// Calls `changed` for each reader now, and whenever one comes, goes or changes.
  package func watch(_ changed: @escaping @Loop (ReaderHandle) -> Void) {
    readers.onChange = { changed(ReaderHandle(reader: $0, readers: readers)) }
    for reader in readers.known { readers.onChange(reader) }
  }

  package func waitUntilFound() async throws { try await readers.waitUntilFound() }
}
