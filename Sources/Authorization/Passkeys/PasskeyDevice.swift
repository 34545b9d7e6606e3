import BiodEventLoop

// Whose the virtual security key is. A HID device names no caller, so it belongs to one user, who alone can open it.
extension Authority {
  /// Waits until the active local user has a finger or a passcode. Returns the caller that stands for whatever they
  /// send through the device, which only root's `helper` may relay.
  package func deviceUser(for helper: Caller) async throws -> Caller {
    try helper.requirePrivilege()
    var user: Caller?
    try await seat.sessions.wait {
      user = seat.activeUsers.lazy.map(Caller.passkeyDevice).first(where: canUsePasskeys)
      return user != nil
    }
    guard let user else { throw CancellationError() }
    return user
  }

  /// Returns when the device is no longer that user's.
  package func waitUntilDeviceIsLost(by user: Caller) async throws {
    try await seat.sessions.wait { !seat.activeUsers.contains(user.uid) || !canUsePasskeys(user) }
  }

  package func isSeatLocked(for caller: Caller) -> Bool { seat.isActive(seat.lockedSessions(of: caller.uid)) }
}
