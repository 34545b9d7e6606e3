import BiodCFprint
import BiodEventLoop

// Finding devices, and hearing of changes to them.
extension Driver {
  /// Calls `found` for each device that is there now, and later for each that is plugged in.
  static func enumerate(_ found: @escaping @Loop (Driver) -> Void) {
    let context = fp_context_new()  // It lasts as long as the process.
    connect(context, "device-added") { handle in
      if let handle { found(Driver(handle.assumingMemoryBound(to: FpDevice.self))) }
    }
    fp_context_enumerate(context)
  }

  func onChange(_ body: @escaping @Loop () -> Void) { Self.connect(handle, "notify") { _ in body() } }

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
