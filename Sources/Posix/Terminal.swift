import Glibc

/// The settings to put back if a signal ends the process while echo is off.
nonisolated(unsafe) private var savedSettings = termios()

extension Descriptor {
  package var isTerminal: Bool { isatty(number) == 1 }

  /// One line without its LF or CRLF, or nil at the end of input. It reads nothing past the line.
  package func readLine(limit: Int = 1024) throws(SystemError) -> String? {
    var line: [UInt8] = []
    while line.last != UInt8(ascii: "\n"), case let byte = try read(upTo: 1), !byte.isEmpty {
      guard line.count <= limit else { throw SystemError(action: "read a line", code: EMSGSIZE) }
      line += byte
    }
    guard !line.isEmpty else { return nil }
    if line.last == UInt8(ascii: "\n") { line.removeLast() }
    if line.last == UInt8(ascii: "\r") { line.removeLast() }
    return String(decoding: line, as: UTF8.self)
  }
}

package enum Terminal {
  /// Prompts on standard error and reads a line from the terminal on standard input, without echo.
  package static func readHidden(_ prompt: String) throws(SystemError) -> String? {
    try attempt("read the terminal") { tcgetattr(STDIN_FILENO, &savedSettings) }
    let endings = [SIGINT, SIGTERM, SIGQUIT, SIGHUP]
    for ending in endings {
      signal(ending) { number in
        tcsetattr(STDIN_FILENO, TCSAFLUSH, &savedSettings)
        signal(number, SIG_DFL)
        raise(number)
      }
    }
    defer {
      tcsetattr(STDIN_FILENO, TCSANOW, &savedSettings)
      for ending in endings { signal(ending, SIG_DFL) }
      Descriptor.errors.show("\n")
    }
    var hidden = savedSettings
    hidden.c_lflag &= ~tcflag_t(ECHO)
    try attempt("hide typing") { tcsetattr(STDIN_FILENO, TCSAFLUSH, &hidden) }
    Descriptor.errors.show(prompt)
    return try Descriptor.input.readLine()
  }
}
