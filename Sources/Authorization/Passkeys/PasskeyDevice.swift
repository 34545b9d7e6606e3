import BiodChallengeSigner
import BiodEventLoop
import BiodProtocol

/// Whose the virtual security key is. A HID device names no caller, so it belongs to one user, who alone can open it.
@Loop package struct PasskeyDevice {
  let approver: Approver
  let approval: PasskeyApproval
  let choice: PasskeyDeviceChoice
  let seat: Seat

  /// It takes no password: the device lets a client ask for no more than `ctap.sock` does.
  package func setPasskeyDevice(_ call: SetPasskeyDevice, for caller: Caller) async throws -> Nothing {
    let owner = try await approver.owner(named: call.user, for: caller)
    try choice.set(call.enabled, for: owner, detail: caller.describe())
    return Nothing()
  }

  /// Waits until the active local user is one who gets the device. Returns the caller that stands for whatever they
  /// send through it, which only biod-uhid may relay.
  package func deviceUser(for helper: Caller) async throws -> Caller {
    try await helper.requireBeingHIDRelay()
    return try await seat.sessions.first {
      for user in seat.activeUsers.map(Caller.passkeyDevice) where await getsDevice(user) { return user }
      return nil
    }
  }

  /// Returns when the device is no longer that user's.
  package func waitUntilDeviceIsLost(by user: Caller) async throws {
    try await seat.sessions.first {
      guard seat.activeUsers.contains(user.uid), await getsDevice(user) else { return () }
      return nil
    }
  }

  package func isSeatLocked(for caller: Caller) -> Bool { seat.isActive(seat.lockedSessions(of: caller.uid)) }

  private func getsDevice(_ user: Caller) async -> Bool {
    guard await approval.canUsePasskeys(user) else { return false }
    return (try? await choice.isEnabled(for: approver.owner(named: nil, for: user))) == true
  }
}
