import AuthCore
import BiodProtocol
import EventLoop
import Posix
import Sodium

// The methods for the master key, and for restoring a backup.
extension VarlinkMethods {
  func rotateMasterKey(_ call: RotateMasterKey) async throws -> KeyPlace {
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
    return authority.keyFile.place
  }

  func getRecoveryKey(_ call: GetRecoveryKey) async throws -> RecoveryKey {
    try caller.requirePrivilege()
    let store = authority.store
    try authority.keyFile.database.ignoringKeyFile {
      try store.durably { try caller.record(.recoveryKeySaved, in: store) }
    }
    return RecoveryKey(key: store.key.withBytes { Base64.standard.encode($0) }, keyID: store.key.id)
  }

  func confirmKeySaved(_ call: ConfirmKeySaved) async throws -> KeyPlace {
    try caller.requirePrivilege()
    try await authority.keyFile.confirmSaved(call.keyID, of: authority.store)
    return authority.keyFile.place
  }

  /// On a store that is open this mends a key file that has been lost or damaged since.
  func restoreKey() async throws -> Nothing {
    _ = try await authority.keyFile.restore(call.savedKey(), isOpen: true, for: caller)
    return Nothing()
  }

  func restoreBackup() async throws -> RestoredBackup {
    try await Restore(over: authority.store, keyFile: authority.keyFile, call: call).run {
      authority.windows.closeAll()
      authority.keychain.recount()
      authority.credentials.forgetUncounted()
    }
  }

  func listUnusableFingers(_ call: ListUnusableFingers) async throws -> UnusableFingers {
    try caller.requirePrivilege()
    try await authority.readers.waitUntilFound()
    return UnusableFingers(fingers: try await authority.chips.unusableFingers(for: admit(nil)))
  }
}

extension VarlinkCall {
  /// The key that a call to restore one brings: a recovery key, or the key in a backup.
  func savedKey() async throws -> MasterKey {
    try caller.requirePrivilege()
    guard name == RestoreRecoveryKey.name else {
      let (reader, call): (_, RestoreKeyFromBackup) = try (BackupReader(from: backupFile()), parameters())
      return try await onOwnThread { try reader.key(passphrase: call.passphrase) }
    }
    let call: RestoreRecoveryKey = try parameters()
    var bytes = Base64.standard.decode(call.key.filter { !$0.isWhitespace }) ?? []
    guard let key = MasterKey(taking: &bytes) else {
      throw Refusal(
        .permissionDenied, "That is not a recovery key. Give what biodctl recovery-key save wrote.")
    }
    return key
  }
}
