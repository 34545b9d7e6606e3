import BiodCGLib
import BiodPosix

/// Calls a closure each time something happens, until cancelled.
@Loop package struct Watch {
  package enum Readiness {
    case readable, writable
    /// The peer has closed both directions. One that has only finished sending is still there.
    case hungUp
  }

  private let source: UnsafeMutablePointer<GSource>?

  package init(every interval: Duration, _ body: @escaping @Loop () -> Void) {
    source = g_timeout_source_new(guint(clamping: Int64(interval / .milliseconds(1))))
    Callback.attach(to: source, body)
  }

  package init(_ descriptor: Descriptor, for readiness: Readiness, _ body: @escaping @Loop () -> Void) {
    let condition = readiness == .readable ? G_IO_IN : readiness == .writable ? G_IO_OUT : G_IO_HUP
    source = g_unix_fd_source_new(descriptor.number, condition)
    let data = Callback<Void>.retain { [source] _ in
      // A hang-up stays true, and would spin the loop until the watch was cancelled.
      if readiness == .hungUp { g_source_destroy(source) }
      withExtendedLifetime(descriptor) { body() }
    }
    g_source_set_callback(
      source, unsafeBitCast(descriptorCallback, to: GSourceFunc.self), data, releaseCallback)
    // No `body` turns the loop. Otherwise GLib would unwatch the descriptor during each call, and wake itself.
    g_source_set_can_recurse(source, 1)
    g_source_attach(source, nil)
  }

  /// Calls `body` when nothing else is ready.
  init(whenIdle body: @escaping @Loop () -> Void) {
    source = g_idle_source_new()
    Callback.attach(to: source, body)
  }

  private init(signal: Int32, _ body: @escaping @Loop () -> Void) {
    source = g_unix_signal_source_new(signal)
    Callback.attach(to: source, body)
  }

  /// Call this exactly once.
  package func cancel() {
    g_source_destroy(source)
    g_source_unref(source)
  }

  /// From now on, SIGTERM and SIGINT call `body`.
  package static func termination(_ body: @escaping @Loop () -> Void) {
    for signal in [SIGTERM, SIGINT] { _ = Watch(signal: signal, body) }
  }

  /// The same for SIGHUP.
  package static func hangUp(_ body: @escaping @Loop () -> Void) { _ = Watch(signal: SIGHUP, body) }
}

private let descriptorCallback: GUnixFDSourceFunc = { _, _, data in
  Callback<Void>.call(data, ())
  return 1
}
