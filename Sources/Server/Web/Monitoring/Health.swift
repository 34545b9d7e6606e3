import BiodAccounts
import BiodPosix

/// Whether the database answers, and takes writes.
final class Health: Sendable {
  private static let writeInterval = Duration.seconds(5)
  /// How long writes may wait for another, such as a rotation, before that is a fault.
  private static let busyTime = Duration.seconds(20)

  /// When the database last answered, or nil if it did not.
  private let answered = Lock<ContinuousClock.Instant?>(.now)
  /// When it last took a write, or nil if it has refused one since.
  private let written = Lock<ContinuousClock.Instant?>(.now - writeInterval)

  var isUp: Bool { answered.withLock { $0.map { .now < $0 + .seconds(15) } ?? false } }

  var isWritable: Bool { isUp && written.withLock { $0.map { .now < $0 + Self.busyTime } ?? false } }

  /// Call this every second.
  func probe(_ accounts: Accounts) throws {
    var time: ContinuousClock.Instant?
    defer { answered.withLock { $0 = time } }
    try accounts.probe()
    time = .now
  }

  /// Call this every second too. It writes less often while all is well.
  func probeWriting(_ accounts: Accounts) throws {
    let isDue = written.withLock { $0.map { $0 + Self.writeInterval <= .now } ?? true }
    guard isDue || accounts.hasWriteFailed else { return }
    do { if try accounts.probeWriting() { written.withLock { $0 = .now } } } catch {
      written.withLock { $0 = nil }
      throw error
    }
  }
}
