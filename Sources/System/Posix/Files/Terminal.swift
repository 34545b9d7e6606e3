import Glibc

/// The settings to put back if a signal ends or stops the process while echo is off.
nonisolated(unsafe) private var saved = (terminal: Int32(-1), settings: termios())

private func hideTyping() -> Int32 {
  var hidden = saved.settings
  hidden.c_lflag &= ~tcflag_t(ECHO)
  return tcsetattr(saved.terminal, TCSAFLUSH, &hidden)
}

/// Takes the signal's default action with the terminal as it was. After Ctrl-Z and `fg`, it hides typing again.
private func restoreTerminal(on received: Int32) {
  tcsetattr(saved.terminal, TCSAFLUSH, &saved.settings)
  signal(received, SIG_DFL)
  var only = sigset_t()
  sigemptyset(&only)
  sigaddset(&only, received)
  sigprocmask(SIG_UNBLOCK, &only, nil)
  raise(received)
  signal(received, restoreTerminal)
  _ = hideTyping()
}

extension Descriptor {
  package var isTerminal: Bool { isatty(number) == 1 }

  /// Whether this is a terminal, with this process in its foreground.
  package var isInForeground: Bool { tcgetpgrp(number) == getpgrp() }

  /// False while another prompt, or a program such as an editor, has this terminal.
  package var isEchoingLines: Bool {
    var settings = termios()
    let wanted = tcflag_t(ECHO | ICANON)
    return tcgetattr(number, &settings) == 0 && settings.c_lflag & wanted == wanted
  }

  /// One line without its LF or CRLF, or nil at the end of input. It reads nothing past the line.
  package func readLine(limit: Int = 1024) throws -> String? {
    var line: [UInt8] = []
    while line.last != UInt8(ascii: "\n"), case let byte = try read(upTo: 1), !byte.isEmpty {
      guard line.count <= limit else { throw SystemError(action: "read a line", code: EMSGSIZE) }
      line += byte
    }
    guard !line.isEmpty else { return nil }
    if line.last == UInt8(ascii: "\n") { line.removeLast() }
    if line.last == UInt8(ascii: "\r") { line.removeLast() }
    return try String(exactly: line, what: "The line")
  }
}

extension Descriptor {
  /// For prompts when standard input carries something else. Nil if this process has none.
  package static func controllingTerminal() -> Descriptor? {
    try? Descriptor(path: "/dev/tty", flags: O_RDWR)
  }

  /// Another process's terminal. Nil if that is no terminal.
  package static func terminal(at path: String) -> Descriptor? {
    (try? Descriptor(path: path, flags: O_RDWR | O_NOCTTY | O_NONBLOCK)).flatMap {
      $0.isTerminal ? $0 : nil
    }
  }

  /// Hides and drops what is typed at another process's terminal. Whoever has changed its settings meanwhile, as a
  /// shell does after Ctrl-C, keeps theirs.
  package func borrowing<Value>(_ body: () throws -> Value) rethrows -> Value {
    var (before, after) = (termios(), termios())
    tcgetattr(number, &before)
    var hidden = before
    hidden.c_lflag &= ~tcflag_t(ECHO)
    tcsetattr(number, TCSAFLUSH, &hidden)
    defer {
      if tcgetattr(number, &after) == 0, after.c_lflag == hidden.c_lflag {
        tcsetattr(number, TCSAFLUSH, &before)
      }
    }
    return try body()
  }

  /// Prompts on `screen` and reads a line from this terminal, without echo. With `refusingMore`, further
  /// lines of a paste are an error. What is refused never reaches the shell.
  package func readHidden(_ prompt: String, on screen: Descriptor = .errors, refusingMore: Bool = false)
    throws -> String?
  {
    defer { screen.show("\n") }
    return try withoutEcho {
      screen.show(prompt)
      let line: String?
      do { line = try readLine() } catch {
        _ = discardRestOfPaste()
        throw error
      }
      if refusingMore, discardRestOfPaste() {
        throw SystemError(action: "take several lines", code: EMSGSIZE)
      }
      return line
    }
  }

  /// Reads until nothing has come for a tenth of a second. Returns whether there was more than blank lines.
  private func discardRestOfPaste() -> Bool {
    var settings = termios()
    tcgetattr(number, &settings)
    settings.c_lflag &= ~tcflag_t(ICANON)  // Or a last line with no end would not show.
    tcsetattr(number, TCSANOW, &settings)
    var (waiting, wasMore) = (pollfd(fd: number, events: Int16(POLLIN), revents: 0), false)
    while poll(&waiting, 1, 100) == 1, let bytes = try? read(upTo: 4096), !bytes.isEmpty {
      wasMore = wasMore || bytes.contains { $0 > UInt8(ascii: " ") }
    }
    return wasMore
  }

  /// Hides and drops what is typed while `body` runs, if this is the terminal of a foreground process.
  package func discardingInput<Value>(_ body: () throws -> Value) throws -> Value {
    guard isInForeground else { return try body() }
    defer { tcflush(number, TCIFLUSH) }
    return try withoutEcho(body)
  }

  private func withoutEcho<Value>(_ body: () throws -> Value) throws -> Value {
    guard saved.terminal < 0 else { return try body() }  // It is off already.
    try attempt("read the terminal") { tcgetattr(number, &saved.settings) }
    saved.terminal = number
    let stopHandling = handle([SIGINT, SIGTERM, SIGQUIT, SIGHUP, SIGTSTP], with: restoreTerminal)
    defer {
      tcsetattr(number, TCSANOW, &saved.settings)
      stopHandling()
      saved.terminal = -1
    }
    try attempt("hide typing", hideTyping)
    return try body()
  }
}
