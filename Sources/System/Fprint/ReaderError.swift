import BiodCFprint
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
  case failed(String)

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
    default: self = .failed(error.description)
    }
  }
}

/// Why a scan was of no use. It says nothing about whose finger it was.
package enum BadScan: Sendable {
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
}
