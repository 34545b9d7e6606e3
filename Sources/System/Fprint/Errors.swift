import BiodCFprint
import BiodCGUsb
import BiodDriverProtocol
import BiodEventLoop

extension ReaderError {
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
}

extension BadScan {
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
