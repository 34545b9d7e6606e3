import BiodCPAM

/// Notices a signal to stop that is blocked, as sudo blocks Ctrl-C, and leaves it pending for the host.
final class Interruption {
  static var signals: sigset_t {
    var signals = sigset_t()
    sigemptyset(&signals)
    for signal in [SIGINT, SIGQUIT, SIGTERM, SIGHUP, SIGALRM] { sigaddset(&signals, signal) }
    return signals
  }

  /// Readable while such a signal is pending.
  let descriptor: Int32

  init() {
    var signals = Self.signals
    descriptor = signalfd(-1, &signals, Int32(SFD_CLOEXEC))
  }

  deinit { if descriptor >= 0 { close(descriptor) } }
}
