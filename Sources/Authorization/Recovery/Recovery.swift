import BiodAuthCore
import BiodBase64
import BiodPosix
import BiodProtocol

// Rotating the master key, and saving it. Only root may.
extension Authority {
  package func rotateMasterKey(_ call: RotateMasterKey, for caller: Caller) async throws -> KeyPlace {
    try caller.requirePrivilege()
    defer { upkeep.runIfDue() }  // The caller may have hung up halfway.
    var told = ContinuousClock.now
    try await keyFile.rotate(store) {
      try caller.record(.masterKeyRotated, in: store)
    } working: {
      guard told + .seconds(1) < .now else { return }
      told = .now
      caller.report(RequestProgress(.advice, "Still sealing the store under the new key"))
    }
    return keyFile.place
  }

  package func getRecoveryKey(_ call: GetRecoveryKey, for caller: Caller) async throws -> RecoveryKey {
    try caller.requirePrivilege()
    try keyFile.database.ignoringKeyFile {
      try store.durably { try caller.record(.recoveryKeySaved, in: store) }
    }
    return RecoveryKey(key: store.key.withBytes { Base64.standard.encode($0) }, keyID: store.key.id)
  }

  package func confirmKeySaved(_ call: ConfirmKeySaved, for caller: Caller) async throws -> KeyPlace {
    try caller.requirePrivilege()
    try await keyFile.confirmSaved(call.keyID, of: store) {
      try call.backup.map(Timestamp.init).map(BackupMarks(store).confirm)
    }
    return keyFile.place
  }
}
