import BiodCPAM

/// The settings of the terminal that a host prompts on, as they were before the prompt.
final class SavedTerminal {
  private let descriptor: Int32
  private var settings = termios()
  private var hasEndedLine = false

  /// A terminal that is not the host's is left alone, as if there were none.
  init(isHosts: Bool = true) {
    guard isHosts else {
      descriptor = -1
      return
    }
    // sudo prompts on the controlling terminal, and su on standard input, which may be all it has.
    let controlling = libc_open(text("/dev/tty").terminated, O_RDWR | O_NOCTTY | O_NONBLOCK)
    descriptor = controlling >= 0 || isatty(STDIN_FILENO) == 0 ? controlling : libc_duplicate(STDIN_FILENO)
    tcgetattr(descriptor, &settings)
  }

  deinit { if exists { close(descriptor) } }

  var exists: Bool { descriptor >= 0 }

  /// After `bg` the settings are the shell's. In the background, this call stops the host until `fg`.
  func waitForForeground() { tcdrain(descriptor) }

  /// Moves off the prompt's line, once, so that what comes next starts its own.
  func endLine() {
    guard isPrompting, !hasEndedLine else { return }
    hasEndedLine = true
    _ = write(descriptor, text("\n"), 1)
  }

  /// If a prompt was cut short: ends the line, drops what was half typed, and puts the settings back.
  func restore() {
    guard isPrompting else { return }
    endLine()
    // Not TCSAFLUSH, which waits for output that a stopped terminal may never take.
    tcflush(descriptor, TCIFLUSH)
    tcsetattr(descriptor, TCSANOW, &settings)
  }

  private var isPrompting: Bool {
    var current = termios()
    // From the background, a change is the foreground program's. Standard input may have no foreground.
    guard [-1, getpgrp()].contains(tcgetpgrp(descriptor)) else { return false }
    return tcgetattr(descriptor, &current) == 0 && current.c_lflag != settings.c_lflag
  }
}
