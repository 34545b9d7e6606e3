import BiodEventLoop
import BiodPresence

/// Approvals that may answer again for a while. A window holds no key, and `PresenceChecker` checks every rule at
/// each use. So nothing needs closing when a key, a finger or an account changes: only when the person leaves.
@Loop final class ReuseWindows {
  private struct Open {
    let earlier: EarlierPresence
    /// This clock runs on through a suspend.
    let end: ContinuousClock.Instant
    var uses = 0
  }

  /// Each use is audited, so this bounds what one approval can write to the disk.
  private static let useLimit = 100_000

  private var windows: [Request.Window: Open] = [:]
  private var lastClosed = ContinuousClock.now
  private let openings = Condition()

  /// `start` is when the person answered. If they have left since, nothing opens.
  func open(_ window: Request.Window, keeping earlier: EarlierPresence, from start: ContinuousClock.Instant) {
    guard lastClosed < start else { return }
    windows = windows.filter { .now < $0.value.end }
    windows[window] = Open(earlier: earlier, end: start + window.length)
    openings.broadcast()
  }

  func use(_ window: Request.Window) -> EarlierPresence? {
    guard let open = windows[window], .now < open.end, open.uses < Self.useLimit else { return nil }
    windows[window]?.uses += 1
    return open.earlier
  }

  func end(of window: Request.Window) -> ContinuousClock.Instant? { windows[window]?.end }

  /// Returns once it is open with another end than `seen`.
  func waitUntilOpened(_ window: Request.Window, after seen: ContinuousClock.Instant?) async throws {
    try await openings.wait { ![nil, seen].contains(end(of: window)) }
  }

  func close(where fits: (Request.Window) -> Bool) {
    (windows, lastClosed) = (windows.filter { !fits($0.key) }, .now)
  }
}
