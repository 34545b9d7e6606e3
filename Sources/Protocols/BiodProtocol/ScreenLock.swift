package struct GetScreenLock: VarlinkMethod {
  package typealias Answer = ScreenLock

  package init() {}
}

/// In milliseconds since 1970.
package struct ScreenLock: Codable, Sendable {
  package let lockedAt: Int64?
  package let unlockedAt: Int64?

  package init(lockedAt: Int64?, unlockedAt: Int64?) {
    (self.lockedAt, self.unlockedAt) = (lockedAt, unlockedAt)
  }

  package var isLocked: Bool { lockedAt != nil && unlockedAt == nil }
}
