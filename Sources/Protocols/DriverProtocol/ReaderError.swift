import BiodCFprint
import BiodCGUsb
import BiodEventLoop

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

  /// Retries and errors share their numbers, so the domain comes first.
  init(_ error: GLibError) {
    let code = error.domain == fp_device_error_quark() ? UInt32(exactly: error.code) : nil
    switch code.map(FpDeviceError.init(rawValue:)) {
    case FP_DEVICE_ERROR_REMOVED: self = .unplugged
    case FP_DEVICE_ERROR_PROTO: self = .garbled
    case FP_DEVICE_ERROR_TOO_HOT: self = .tooHot
    case FP_DEVICE_ERROR_DATA_FULL: self = .chipFull
    case FP_DEVICE_ERROR_DATA_DUPLICATE: self = .duplicate
    case FP_DEVICE_ERROR_DATA_NOT_FOUND: self = .notOnChip
    default:
      let code = error.domain == g_usb_device_error_quark() ? UInt32(exactly: error.code) : nil
      switch code.map(GUsbDeviceError.init(rawValue:)) {
      case G_USB_DEVICE_ERROR_NO_DEVICE: self = .unplugged
      case G_USB_DEVICE_ERROR_TIMED_OUT: self = .timedOut
      default: self = .failed(error.description)
      }
    }
  }

  init(_ message: DriverMessage) {
    self = message.number(0).flatMap { Self.numbered.dropFirst($0).first } ?? .failed(message.text(0))
  }

  var message: DriverMessage {
    if case .failed(let cause) = self { return DriverMessage(.failed, items: [Array(cause.utf8)]) }
    return DriverMessage(.failed, numbers: Self.numbered.firstIndex(of: self).map { [$0] } ?? [])
  }
}

/// Why a scan was of no use. It says nothing about whose finger it was.
package enum BadScan: Int, Sendable {
  case unclear, tooShort, offCentre, notLifted

  init?(_ error: GLibError) {
    guard error.domain == fp_device_retry_quark() else { return nil }
    switch UInt32(exactly: error.code).map(FpDeviceRetry.init(rawValue:)) {
    case FP_DEVICE_RETRY_TOO_SHORT: self = .tooShort
    case FP_DEVICE_RETRY_CENTER_FINGER: self = .offCentre
    case FP_DEVICE_RETRY_REMOVE_FINGER: self = .notLifted
    default: self = .unclear
    }
  }
}

package enum Touch: Sendable {
  case match(Print)
  case noMatch
  case badScan(BadScan)

  init?(_ message: DriverMessage, among gallery: [Print]) {
    switch (message.kind, message.number(0)) {
    case (.match, let index?) where gallery.indices.contains(index): self = .match(gallery[index])
    case (.noMatch, _): self = .noMatch
    case (.badScan, let code?): self = .badScan(BadScan(rawValue: code) ?? .unclear)
    default: return nil
    }
  }

  func message(among gallery: [Print]) -> DriverMessage {
    switch self {
    case .match(let print): DriverMessage(.match, numbers: gallery.indices.filter { gallery[$0] === print })
    case .noMatch: DriverMessage(.noMatch)
    case .badScan(let advice): DriverMessage(.badScan, numbers: [advice.rawValue])
    }
  }
}
