import BiodBase64
import BiodEventLoop
import BiodPosix
import BiodProtocol
import BiodSodium

/// What root can do to get a store back, whether or not the daemon has one open.
@Loop package protocol Restoring {
  /// Writes the key file anew, from a key that was saved.
  func restoreKey(from source: SavedKey, for caller: Caller) async throws -> Nothing
  func restoreBackup(_ call: RestoreBackup, from file: Descriptor?, for caller: Caller) async throws
    -> RestoredBackup
}

/// Where a saved master key comes from.
package enum SavedKey {
  case recoveryKey(RestoreRecoveryKey)
  case backup(RestoreKeyFromBackup, file: Descriptor?)

  @Loop func read(for caller: Caller) async throws -> MasterKey {
    try caller.requirePrivilege()
    switch self {
    case .backup(let call, let file):
      let reader = try BackupReader(from: backupFile(file, of: caller))
      return try await reader.key(passphrase: call.passphrase)
    case .recoveryKey(let call):
      var bytes = Base64.standard.decode(call.key.filter { !$0.isWhitespace }) ?? []
      guard let key = MasterKey(taking: &bytes) else {
        throw Refusal(
          .permissionDenied, "That is not a recovery key. Give what biodctl recovery-key save wrote.")
      }
      return key
    }
  }
}

extension Authority: Restoring {
  package func restoreKey(from source: SavedKey, for caller: Caller) async throws -> Nothing {
    _ = try await keyFile.restore(source.read(for: caller), isOpen: true, for: caller)
    return Nothing()
  }

  package func restoreBackup(_ call: RestoreBackup, from file: Descriptor?, for caller: Caller) async throws
    -> RestoredBackup
  {
    try await Restore(store: store, keyFile: keyFile, call: call, caller: caller).run(from: file) {
      keychain.recount()
      credentials.forgetUncounted()
    }
  }
}

/// Only root may give a file, and only an ordinary one: reading a pipe or a device could block for ever.
@Loop func backupFile(_ file: Descriptor?, of caller: Caller) throws -> Descriptor {
  try caller.requirePrivilege()
  guard let file, FileFacts(file)?.isRegular == true else {
    throw Refusal(.invalidInput, "A backup must be an ordinary file, not a folder, pipe or device.")
  }
  return file
}
