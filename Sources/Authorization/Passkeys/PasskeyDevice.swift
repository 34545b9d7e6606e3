import BiodEventLoop

// Whose the virtual security key is. A HID device names no caller, so it belongs to one user, who alone can open it.
extension Authority {
  /// Waits until the active local user has a finger or a passcode. Returns the caller that stands for whatever they
  /// send through the device, which only root's `helper` may relay.
  package func deviceUser(for helper: Caller) async throws -> Caller {
    try helper.requirePrivilege()
    return try await seat.sessions.first {
      for user in seat.activeUsers.map(Caller.passkeyDevice) where await canUsePasskeys(user) { return user }
      return nil
    }
  }

  /// Returns when the device is no longer that user's.
  package func waitUntilDeviceIsLost(by user: Caller) async throws {
    try await seat.sessions.first {
      guard seat.activeUsers.contains(user.uid), await canUsePasskeys(user) else { return () }
      return nil
    }
  }

  package func isSeatLocked(for caller: Caller) -> Bool { seat.isActive(seat.lockedSessions(of: caller.uid)) }
}
