import Accounts
import Posix

/// Whether the database answers, and takes writes.
final class Health: Sendable {
  private static let writeInterval = Duration.seconds(5)

  /// When the database last answered, or nil if it did not.
  private let answered = Lock<ContinuousClock.Instant?>(.now)
  private let written = Lock<(isPossible: Bool, tried: ContinuousClock.Instant?)>((true, nil))

  var isUp: Bool { answered.withLock { $0.map { .now < $0 + .seconds(15) } ?? false } }

  var isWritable: Bool { isUp && written.withLock { $0.isPossible } }

  /// Call this every second.
  func probe(_ accounts: Accounts) throws {
    var time: ContinuousClock.Instant?
    defer { answered.withLock { $0 = time } }
    try accounts.probe()
    time = .now
  }

  /// Call this every second too. It writes less often while all is well.
  func probeWriting(_ accounts: Accounts) throws {
    let isDue = written.withLock {
      $0.tried.map { $0 + Self.writeInterval <= .now } != false || !$0.isPossible
    }
    guard isDue || accounts.hasWriteFailed else { return }
    var isPossible = false
    defer { written.withLock { $0 = (isPossible, .now) } }
    try accounts.probeWriting()
    isPossible = true
  }
}
