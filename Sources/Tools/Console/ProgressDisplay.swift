import BiodPosix

/// Shows progress on standard error: a bar that is redrawn on a terminal, and plain lines elsewhere.
package final class ProgressDisplay {
  private static let width = 20
  package static let eraseLine: String = "\r\u{1b}[K"
  /// Whether a line can be drawn over.
  package static let isLive: Bool = Descriptor.errors.isTerminal && ThisProcess.environment("TERM") != "dumb"
  private var bar: String?

  package init() {}

  package func show(_ text: String, done: Int?, of total: Int?) {
    let message = text.printable
    guard let done, let total, total > 0 else { return draw(message) }
    guard Self.isLive else { return draw("[\(done)/\(total)]" + (done > 0 ? " " + message : "")) }
    let filled = max(0, min(Self.width, done * Self.width / total))
    bar =
      "[\(String(repeating: "#", count: filled))\(String(repeating: ".", count: Self.width - filled))] \(done)/\(total)"
    draw(done > 0 ? message : "")
  }

  package func finish() { if bar != nil { Descriptor.errors.show(Self.eraseLine) } }

  /// With a bar, wrapping is off: a line that wrapped could not be drawn over.
  private func draw(_ message: String) {
    Descriptor.errors.show(
      bar.map { Self.eraseLine + "\u{1b}[?7l\($0)  \(message)\u{1b}[?7h" } ?? message + "\n")
  }
}
