import CPAM

/// The settings of the terminal that a host prompts on, as they were before the prompt.
final class SavedTerminal {
  private let descriptor: Int32
  private var settings = termios()

  init() {
    // sudo prompts on the controlling terminal, and su on standard input, which may be all it has.
    let controlling = libc_open(text("/dev/tty").terminated, O_RDWR | O_NOCTTY | O_NONBLOCK)
    descriptor = controlling >= 0 || isatty(STDIN_FILENO) == 0 ? controlling : libc_duplicate(STDIN_FILENO)
    tcgetattr(descriptor, &settings)
  }

  deinit { if exists { close(descriptor) } }

  var exists: Bool { descriptor >= 0 }

  /// If a prompt was cut short: puts the settings back, drops what was half typed, and ends the line.
  func restore() {
    var current = termios()
    guard tcgetattr(descriptor, &current) == 0, current.c_lflag != settings.c_lflag else { return }
    // Not TCSAFLUSH, which waits for output that a stopped terminal may never take.
    tcflush(descriptor, TCIFLUSH)
    tcsetattr(descriptor, TCSANOW, &settings)
    _ = write(descriptor, text("\n"), 1)
  }
}
