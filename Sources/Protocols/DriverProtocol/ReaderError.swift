import BiodPosix

package enum ReaderError: Error, Equatable {
  case unplugged
  /// The reader stopped making sense.
  case garbled
  case tooHot
  case chipFull
  /// The chip already holds this finger.
  case duplicate
  case notOnChip
  /// Sleep, or a lock screen, took the reader in the middle of an enrolment.
  case interrupted
  /// A USB transfer got no answer.
  case timedOut
  /// The drivers' process ended during the call, perhaps for another reader's sake.
  case crashed
  /// The driver never finished the call, and its process was killed.
  case hung
  /// The call is late, and its process is left alone because a driver may be writing firmware.
  case starting
  case failed(String)

  /// Those that a driver reports and that have no text. A message gives one by its place here.
  private static let numbered: [ReaderError] = [
    .unplugged, .garbled, .tooHot, .chipFull, .duplicate, .notOnChip, .timedOut,
  ]

  package init(_ message: DriverMessage) {
    self =
      message.number(0).flatMap { Self.numbered.dropFirst($0).first } ?? .failed(message.text(0).printable)
  }

  package var message: DriverMessage {
    if case .failed(let cause) = self { return DriverMessage(.failed, texts: [cause]) }
    return DriverMessage(.failed, numbers: Self.numbered.firstIndex(of: self).map { [$0] } ?? [])
  }
}

/// Why a scan was of no use. It says nothing about whose finger it was.
package enum BadScan: Int, Sendable {
  case unclear, tooShort, offCentre, notLifted
}
