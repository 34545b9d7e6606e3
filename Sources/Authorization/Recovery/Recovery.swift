import BiodAuthCore
import BiodChallengeSigner
import BiodEnrollment
import BiodEventLoop
import BiodPosix
import BiodProtocol
import BiodStorage

/// What root can do to get a store back, whether or not the daemon has one open.
@Loop package protocol Restoring {
  /// Writes the key file anew, from a key that was saved.
  func restoreKey(from source: SavedKey, for caller: Caller) async throws -> Nothing
  func restoreStore(from source: SavedStore, for caller: Caller) async throws -> RestoredBackup
}

/// Rotating and saving the master key, and backups. Only root may.
@Loop package struct Recovery: Restoring {
  let store: Store
  let keyFile: MasterKeyFile
  let upkeep: Upkeep
  let chips: Chips
  let credentials: CredentialStore
  let keychain: Keychain
  let localAccounts: LocalAccounts
  let clock: () -> Timestamp

  package func rotateMasterKey(_ call: RotateMasterKey, for caller: Caller) async throws -> KeyPlace {
    let root = try await caller.asAdministrator()
    defer { upkeep.runIfDue() }  // The caller may have hung up halfway.
    try await KeyRotation(of: store, in: keyFile).run(for: root)
    return keyFile.place
  }

  package func getRecoveryKey(_ call: GetRecoveryKey, for caller: Caller) async throws -> RecoveryKey {
    try await keyFile.recoveryKey(of: store, for: caller.asAdministrator())
  }

  package func confirmKeySaved(_ call: ConfirmKeySaved, for caller: Caller) async throws -> KeyPlace {
    try caller.requirePrivilege()
    try await keyFile.confirmSaved(call.keyID, of: store, inBackupAt: call.backup.map(Timestamp.init))
    return keyFile.place
  }

  package func saveBackup(_ call: SaveBackup, to file: Descriptor?, for caller: Caller) async throws
    -> SavedBackup
  {
    try await Backup.save(
      store, from: keyFile, to: file, passphrase: call.passphrase, for: caller.asAdministrator(), clock: clock
    )
  }

  package func restoreKey(from source: SavedKey, for caller: Caller) async throws -> Nothing {
    _ = try await keyFile.restoreKey(from: source, isOpen: true, for: caller.asAdministrator())
    return Nothing()
  }

  package func restoreStore(from source: SavedStore, for caller: Caller) async throws -> RestoredBackup {
    var restore = Restore(of: store, in: keyFile, from: source, for: try await caller.asAdministrator())
    restore.printsOnChips = chips.printsOfStore
    restore.contents = { try StoreContents.describe(store) }
    restore.replacing = {
      keychain.recount()
      credentials.forgetUncounted()
    }
    defer { localAccounts.check() }
    return try await restore.run().answer
  }
}
