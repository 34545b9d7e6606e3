import BiodCPAM

/// Holds back Ctrl-Z while the module waits, so that the host first gives up the terminal and the reader.
struct Suspension {
  /// Readable while Ctrl-Z is held back. It is -1 if the host blocks that signal itself.
  let descriptor: Int32

  private static var signal: sigset_t {
    var signals = sigset_t()
    sigemptyset(&signals)
    sigaddset(&signals, SIGTSTP)
    return signals
  }

  init() {
    var (signal, blocked) = (Self.signal, sigset_t())
    sigprocmask(SIG_BLOCK, nil, &blocked)
    descriptor = sigismember(&blocked, SIGTSTP) == 0 ? signalfd(-1, &signal, Int32(SFD_CLOEXEC)) : -1
    if descriptor >= 0 { sigprocmask(SIG_BLOCK, &signal, nil) }
  }

  /// Call this exactly once. If Ctrl-Z was pressed, it returns when the host is in the foreground again.
  ///
  /// sudo locks its record of this terminal while it asks, and its own prompt lifts that lock before it stops.
  /// Ours runs in a child, which cannot, and the next sudo would wait for the stopped one. So `releasingLocks`
  /// lifts the locks on the files that the host opened for itself.
  func allow(releasingLocks: Bool) {
    guard descriptor >= 0 else { return }
    var (signal, pending) = (Self.signal, sigset_t())
    sigpending(&pending)
    let wasPressed = sigismember(&pending, SIGTSTP) == 1
    close(descriptor)
    if wasPressed, releasingLocks {
      for file in Int32(3)..<64 where libc_closes_on_exec(file) != 0 { _ = libc_unlock(file) }
    }
    sigprocmask(SIG_UNBLOCK, &signal, nil)
    if wasPressed { SavedTerminal().waitForForeground() }
  }
}
