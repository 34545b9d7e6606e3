import BiodPosix

/// Failures in a row, and when the last one was.
package struct Attempts: Codable, Equatable, Sendable {
  package private(set) var failures: Int = 0
  fileprivate var last: Int64 = 0

  package init() {}

  package mutating func fail(at now: Timestamp) {
    failures += 1
    last = now.milliseconds
  }
}

/// How many failures in a row a way of signing in may have, and how long each makes the next try wait.
package struct AttemptLimit: Sendable {
  package enum Standing: Equatable, Sendable {
    case open
    case waiting(seconds: Int64)
    case closed
  }

  private let closesAfter: Int
  private let pause: @Sendable (_ failures: Int) -> Int64

  package init(
    closesAfter: Int = .max,
    pauseSeconds: @escaping @Sendable (Int) -> Int64 = { _ in 0 }
  ) {
    self.closesAfter = closesAfter
    pause = pauseSeconds
  }

  /// A clock that was set back does not shorten a wait, and does not start one where none is due.
  package func standing(after attempts: Attempts, at now: Timestamp) -> Standing {
    guard attempts.failures < closesAfter else { return .closed }
    let seconds = pause(attempts.failures)
    let left = min(seconds, (attempts.last + seconds * 1000 - now.milliseconds + 999) / 1000)
    return left > 0 ? .waiting(seconds: left) : .open
  }
}
