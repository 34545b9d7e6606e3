/// A session as the client keeps it. Times are milliseconds since 1970.
struct KeptSession: Codable, Sendable {
  struct Screen: Codable, Equatable, Sendable {
    struct Change: Codable, Equatable, Sendable {
      let locked: Bool
      let time: Int64
    }

    /// A lock that began by this time is dealt with. Whoever signs in during one is not at that screen.
    var seen: Int64
    var lockedAt: Int64?
    /// What the server has yet to hear.
    var untold: [Change] = []
    /// Whether the server has cut the tokens short for a lock.
    var hasShortenedTokens = false
  }

  var grant: Grant
  var received: Int64
  /// When the user last did something, and when the server last heard that.
  var active: Int64
  var reported: Int64
  /// Nil in a session that an earlier version kept.
  var screen: Screen?
  /// Whether the server may have missed some activity, in an outage or at a lock.
  var isUnheard: Bool?

  var expires: Int64 { received + Int64(grant.expiresIn) * 1000 }
  var isScreenLocked: Bool { screen?.lockedAt != nil }
  private var limit: Int64 { Int64(grant.idleLimit) * 1000 }

  /// The wall clock runs through suspend. One that was set back ends the session too.
  func isIdle(at now: Int64) -> Bool {
    let since = screen?.lockedAt ?? active
    return now - limit >= since || now + 60_000 < since
  }

  /// In the last third of the access token's life. Under a locked screen, a refresh would undo the server's limit.
  func needsRefresh(at now: Int64) -> Bool {
    guard !isScreenLocked else { return now >= expires }
    return screen?.hasShortenedTokens == true || now >= received + Int64(grant.expiresIn) * 667
  }

  /// Every 30 s at most, unless the operator's idle limit is under a minute.
  func needsReport(at now: Int64) -> Bool {
    !isScreenLocked && active > reported && now >= reported + min(30_000, limit / 2)
  }

  /// A lock starts the idle limit, unless that had run out. An unlock within it is activity.
  mutating func follow(_ lock: ScreenLock, at now: Int64) {
    var screen = self.screen ?? Screen(seen: received)
    if screen.lockedAt == nil, let began = lock.lockedAt, began > screen.seen, began < active + limit {
      (screen.seen, screen.lockedAt, isUnheard) = (began, began, true)
      screen.untold = screen.untold.suffix(8) + [.init(locked: true, time: began)]
    }
    if let began = screen.lockedAt, !lock.isLocked, case let ended = min(lock.unlockedAt ?? now, now),
      ended - limit < began
    {
      (screen.seen, screen.lockedAt, active) = (ended, nil, max(active, ended))
      screen.untold.append(.init(locked: false, time: ended))
    }
    self.screen = screen
  }
}
