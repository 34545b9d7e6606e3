import BiodEventLoop
import BiodPresence

/// Approvals that may answer again for a while. A window holds no key, and `PresenceChecker` checks every rule at
/// each use. So nothing needs closing when a key, a finger or an account changes: only when the person leaves.
@Loop final class ReuseWindows {
  private struct Open {
    let earlier: EarlierPresence
    let answered: ContinuousClock.Instant
    /// This clock runs on through a suspend.
    let end: ContinuousClock.Instant
    var uses = 0
  }

  /// Each use of each item is audited, so this bounds what one approval can write to the disk.
  private static let useLimit = 100_000

  private var windows: [Request.Window: Open] = [:]
  private var lastClosed = ContinuousClock.now
  private let openings = Condition()
  private let now: () -> ContinuousClock.Instant

  init(now: @escaping () -> ContinuousClock.Instant) { self.now = now }

  /// `answered` is when the person answered. If they have left since, nothing opens.
  func open(
    _ wanted: [Request.Window], atMost limit: Duration, keeping earlier: EarlierPresence,
    answered: ContinuousClock.Instant
  ) {
    guard lastClosed < answered else { return }
    let start = now() - (.now - answered)
    windows = windows.filter { start < $0.value.end }
    for window in wanted where window.length > .zero {
      windows[window] = Open(earlier: earlier, answered: answered, end: start + min(window.length, limit))
    }
    openings.broadcast()
  }

  /// Each approval that opened one of them. None unless all are open.
  func use(_ wanted: [Request.Window]) -> [EarlierPresence] {
    let open = wanted.compactMap { windows[$0] }.filter { now() < $0.end && $0.uses < Self.useLimit }
    guard open.count == wanted.count else { return [] }
    for window in wanted { windows[window]?.uses += wanted.count }
    return Array(Dictionary(open.map { ($0.answered, $0.earlier) }) { first, _ in first }.values)
  }

  /// Nil unless each has been opened.
  func ends(of wanted: [Request.Window]) -> [ContinuousClock.Instant]? {
    let ends = wanted.compactMap { windows[$0]?.end }
    return ends.count == wanted.count ? ends : nil
  }

  /// Returns once they are open with other ends than `seen`.
  func waitUntilOpened(_ wanted: [Request.Window], after seen: [ContinuousClock.Instant]?) async throws {
    try await openings.wait { ![nil, seen].contains(ends(of: wanted)) }
  }

  /// For when the person has left. An answer that is still being checked opens no window either.
  func close(where fits: (Request.Window) -> Bool) {
    (windows, lastClosed) = (windows.filter { !fits($0.key) }, .now)
  }

  /// Anyone can ask for this, so it must not keep another user's window from opening.
  func close(ofUser uid: UInt32?) { windows = windows.filter { !$0.key.users.contains(uid) } }
}
