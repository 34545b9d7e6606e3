import BiodCPAM

/// Notices a signal to stop that is blocked, as sudo blocks Ctrl-C, and leaves it pending for the host.
final class Interruption {
  /// An alarm ends login, and any host that has no handler for it. To another it may be only a clock.
  static func signals(under service: Service) -> sigset_t {
    var signals = sigset_t()
    sigemptyset(&signals)
    for signal in [SIGINT, SIGQUIT, SIGTERM, SIGHUP] { sigaddset(&signals, signal) }
    if service.endsAtAlarm || libc_is_default(SIGALRM) != 0 { sigaddset(&signals, SIGALRM) }
    return signals
  }

  /// Readable while such a signal is pending.
  let descriptor: Int32

  init(under service: Service) {
    var signals = Self.signals(under: service)
    descriptor = signalfd(-1, &signals, Int32(SFD_CLOEXEC))
  }

  deinit { if descriptor >= 0 { close(descriptor) } }
}
