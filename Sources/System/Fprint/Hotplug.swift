import BiodCFprint
import BiodCGUsb
import BiodEventLoop

// Finding devices, and hearing of changes to them.
extension Driver {
  /// Calls `found` for each device that is there now, and later for each that is plugged in.
  package static func enumerate(_ found: @escaping @Loop (Driver) -> Void) {
    let context = fp_context_new()  // It lasts as long as the process.
    connect(context, "device-added") { handle in
      if let handle { found(Driver(handle.assumingMemoryBound(to: FpDevice.self))) }
    }
    fp_context_enumerate(context)
  }

  /// Calls `body` whenever a USB device is plugged in, before libfprint shows it to its drivers.
  package static func beforeEachProbe(_ body: @escaping @Loop () -> Void) {
    let hook: GSignalEmissionHook = { _, _, _, data in
      Callback<Void>.call(data, ())
      return 1
    }
    // libfprint keeps its `GUsbContext` to itself, so this listens to all of them.
    let signal = g_signal_lookup("device-added", g_usb_context_get_type())
    g_signal_add_emission_hook(signal, 0, hook, Callback<Void>.retain { _ in body() }, releaseCallback)
  }

  package func onChange(_ body: @escaping @Loop () -> Void) { Self.connect(handle, "notify") { _ in body() } }

  /// Connects to a signal that has one argument.
  private static func connect(
    _ object: UnsafeMutableRawPointer?, _ signal: String, _ hear: @escaping @Loop (gpointer?) -> Void
  ) {
    g_signal_connect_data(
      object, signal, unsafeBitCast(signalCallback, to: GCallback.self), Callback<gpointer?>.retain(hear),
      disconnectCallback, GConnectFlags(rawValue: 0))
  }
}

private let signalCallback: @convention(c) (gpointer?, gpointer?, gpointer?) -> Void = { _, argument, data in
  Callback<gpointer?>.call(data, argument)
}

private let disconnectCallback: GClosureNotify = { data, _ in releaseCallback(data) }
