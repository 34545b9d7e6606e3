import BiodAccounts
import BiodHTTPServer
import BiodPosix
import Synchronization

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

  var route: Route {
    Route("GET", "/healthz") { [self] _ in
      guard isUp else { throw Problem(.unavailable, "The database or the master key is not to be had.") }
      guard isWritable else {
        throw Problem(
          .unavailable,
          "The database takes no writes, so nobody can sign in. It may be full, locked, or a standby.")
      }
      return HTTPResponse(200, type: "application/json", body: Array(#"{"status":"ok"}"#.utf8))
    }
  }

  /// Call this every second.
  func probe(_ store: AccountStore) throws {
    var time: ContinuousClock.Instant?
    defer { answered.withLock { $0 = time } }
    try store.probe()
    time = .now
  }

  /// Call this every second too. It writes less often while all is well.
  func probeWriting(_ store: AccountStore) throws {
    let isDue = written.withLock { $0.map { $0 + Self.writeInterval <= .now } ?? true }
    guard isDue || store.hasWriteFailed.load(ordering: .relaxed) else { return }
    do { if try store.probeWriting() { written.withLock { $0 = .now } } } catch {
      written.withLock { $0 = nil }
      throw error
    }
  }
}
