import Glibc

private typealias HandleEvents =
  @convention(c) (OpaquePointer?, UnsafeMutablePointer<timeval>?, UnsafeMutablePointer<Int32>?) -> Int32

private let libusbHandleEvents = unsafeBitCast(
  dlsym(UnsafeMutableRawPointer(bitPattern: -1), "libusb_handle_events_timeout_completed"),  // RTLD_NEXT
  to: HandleEvents?.self)

/// Stands in front of libusb's function of this name, so that an idle daemon never wakes.
///
/// GUsb, under libfprint, has a thread that waits for USB events for two seconds at a time, only to see
/// whether it should end. Here it never should. Transfers and hotplug wake it through descriptors, and
/// their timeouts through a timerfd, so that one wait is made long. Every other call passes unchanged.
@_cdecl("libusb_handle_events_timeout_completed")
public func handleUSBEvents(
  _ context: OpaquePointer?, _ timeout: UnsafeMutablePointer<timeval>?,
  _ completed: UnsafeMutablePointer<Int32>?
) -> Int32 {
  guard let libusbHandleEvents else { return -ENOSYS }
  guard completed == nil, timeout?.pointee.tv_sec == 2 else {
    return libusbHandleEvents(context, timeout, completed)
  }
  var day = timeval(tv_sec: 86400, tv_usec: 0)
  return libusbHandleEvents(context, &day, nil)
}
