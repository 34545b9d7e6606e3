import BiodDesktop
import BiodEventLoop
import BiodPosix
import BiodProtocol

/// Each user's last screen lock, so that an app can tell what happened while it was not running.
@Loop final class ScreenLocks {
  private var last: [UInt32: ScreenLock] = [:]
  private let clock: () -> Timestamp

  init(clock: @escaping () -> Timestamp) { self.clock = clock }

  subscript(uid: UInt32) -> ScreenLock { last[uid] ?? ScreenLock(lockedAt: nil, unlockedAt: nil) }

  /// A locked session does not count while its user works in another.
  func follow(_ sessions: [Logind.Session]) {
    let present = sessions.filter { $0.isActive && !$0.isLocked }.compactMap(\.uid)
    let (locked, now) = (Set(sessions.filter(\.isLocked).compactMap(\.uid)).subtracting(present), clock())
    for uid in locked.union(last.keys) where self[uid].isLocked != locked.contains(uid) {
      last[uid] =
        locked.contains(uid)
        ? ScreenLock(lockedAt: now.milliseconds, unlockedAt: nil)
        : ScreenLock(lockedAt: self[uid].lockedAt, unlockedAt: now.milliseconds)
    }
  }
}
