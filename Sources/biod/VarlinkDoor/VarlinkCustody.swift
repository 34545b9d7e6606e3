import AuthCore
import BiodProtocol
import EventLoop
import Sodium

// The methods for the master key.
extension VarlinkMethods {
  func rotateMasterKey(_ call: RotateMasterKey) async throws -> Nothing {
    try caller.requirePrivilege()
    // The transaction holds the loop, and with it the heartbeat, so it says for itself that it is working.
    var told = ContinuousClock.now
    try await authority.keyFile.rotate(authority.store) {
      try caller.record(.masterKeyRotated, in: authority.store)
    } working: {
      guard told + .seconds(1) < .now else { return }
      told = .now
      report(RequestProgress(.advice, "Still sealing the store under the new key"))
    }
    return Nothing()
  }

  func getRecoveryKey(_ call: GetRecoveryKey) async throws -> RecoveryKey {
    try caller.requirePrivilege()
    try authority.store.durably { try caller.record(.recoveryKeySaved, in: authority.store) }
    return RecoveryKey(key: authority.store.key.withBytes { Base64.standard.encode($0) })
  }

  /// On a store that is open this mends a key file that has been lost or damaged since.
  func restoreRecoveryKey(_ call: RestoreRecoveryKey) async throws -> Nothing {
    _ = try await authority.keyFile.restore(call.key, for: caller)
    return Nothing()
  }
}
