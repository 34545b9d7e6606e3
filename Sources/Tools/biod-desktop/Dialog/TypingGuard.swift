import BiodEventLoop
import BiodGTK

/// Keeps keys that were meant for another window from a window that takes the keyboard unasked.
///
/// No key counts until the window has had the keyboard and none has been pressed for a while, or until the user
/// has clicked in it. So someone who types on, with or without Enter and Escape, does nothing here.
@Loop final class TypingGuard {
  private static let quiet = Duration.seconds(1)
  /// Once a key has shown that the user is typing, a pause between words must not be enough.
  private static let quietAfterKey = Duration.seconds(2)

  private(set) var isOpen = false
  private(set) var hasDroppedKeys = false
  var onChange: @Loop () -> Void = {}
  private let window: Window
  private var timer: Watch?

  init(_ window: Window) {
    self.window = window
    window.onActiveChange { [self] in close() }
    window.filterInput { [self] input in
      if input == .click {
        open()
      } else if !isOpen {
        hasDroppedKeys = true
        close()
      }
      return isOpen
    }
  }

  /// For when the window starts to ask something else.
  func restart() {
    hasDroppedKeys = false
    close()
  }

  private func close() {
    isOpen = false
    timer.take()?.cancel()
    if window.isActive {
      timer = Watch(every: hasDroppedKeys ? Self.quietAfterKey : Self.quiet) { [self] in open() }
    }
    onChange()
  }

  private func open() {
    timer.take()?.cancel()
    guard !isOpen else { return }
    isOpen = true
    onChange()
    hasDroppedKeys = false
  }
}
