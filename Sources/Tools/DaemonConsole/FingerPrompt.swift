import BiodConsole
import BiodKit
import BiodPosix

/// A prompt for the passcode or password that stands while the reader listens. Whichever comes first decides.
final class FingerPrompt: Sendable {
  private struct State {
    var isShown = false
    var isPaused = false
    /// Its line is nil at the end of input.
    var typed: Result<String?, any Error>?
  }

  /// A process has one terminal, and whichever call waits for the finger must watch it.
  private static let current = Lock<FingerPrompt?>(nil)

  private let run: Invocation
  private let tag: String
  /// What may be typed, such as "Password". Nil if only a finger will do.
  private let typing: String?
  private let pick: Pick
  private let state = Lock(State())

  /// Enter picks the request `id`, or else this process's own.
  init(_ tag: String, typing: String?, picking id: Int?, for run: Invocation) {
    (self.tag, self.typing, self.run, pick) = (tag, typing, run, Pick(user: run.user, id: id))
  }

  static var open: FingerPrompt? { current.withLock { $0 } }

  /// What ended the wait, if it was not the daemon.
  var typed: Result<String?, any Error>? { state.withLock { $0.typed } }

  /// Call this with echo off. The prompt appears once a call of `body` waits.
  func showing<Value>(during body: () throws -> Value) rethrows -> Value {
    Self.current.withLock { $0 = self }
    defer {
      Self.current.withLock { $0 = nil }
      erase()
    }
    return try body()
  }

  /// Returns when the daemon has more to say, and throws if a line is typed first. Enter alone listens afresh.
  func listen(beside socket: Descriptor, for seconds: Int) throws {
    guard let keyboard = run.keyboard else { return }
    while true {
      if !setShown(true) { run.screen.show(text.printable + ": ") }
      // The daemon first, so that a finger which has been accepted is not thrown away.
      guard try Descriptor.firstReadable(of: [socket, keyboard], within: seconds) === keyboard else { return }
      let line = Result { try run.readSecret(nil) }
      setShown(false)
      if case .success(let typed?) = line, typed.isEmpty || typing == nil {
        // If that fails, the call that waits will say why.
        if typed.isEmpty { _ = try? Biod().callBlocking(pick) }
        continue
      }
      state.withLock { $0.typed = line }
      throw Refusal(.cancelled, "An answer was typed.")
    }
  }

  /// What is half typed is kept.
  func show(_ news: RequestProgress) {
    erase()
    state.withLock { $0.isPaused = news.isPaused }
    run.screen.show(news.message.printable + "\n")
  }

  private var text: String {
    guard state.withLock({ $0.isPaused }) else {
      return tag
        + (typing.map { ($0 == "Password" ? "Finger or " : "Finger, ") + $0.lowercased() } ?? "Finger")
    }
    return tag + (typing.map { $0 + ", or " } ?? "") + "Enter for the finger"
  }

  private func erase() {
    if setShown(false) { run.screen.show(ProgressDisplay.isLive ? ProgressDisplay.eraseLine : "\n") }
  }

  /// Returns whether it was.
  @discardableResult
  private func setShown(_ isShown: Bool) -> Bool {
    state.withLock { state in
      defer { state.isShown = isShown }
      return state.isShown
    }
  }
}
