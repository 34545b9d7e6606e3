import BiodBase64
import BiodEventLoop
import BiodPosix
import BiodProtocol
import BiodSodium

/// What root can do to get a store back, whether or not the daemon has one open.
@Loop package protocol Restoring {
  /// Writes the key file anew, from a key that was saved.
  func restoreKey(from source: SavedKey, for caller: Caller) async throws -> Nothing
  func restoreStore(from source: SavedStore, for caller: Caller) async throws -> RestoredBackup
}

/// What is to take the store's place.
package enum SavedStore {
  case backup(RestoreBackup, file: Descriptor?)
  case kept(UndoRestore)

  /// Whether the person has been told what is set aside.
  var isAgreed: Bool {
    switch self {
    case .backup(let call, _): call.invalidate == true
    case .kept(let call): call.invalidate == true
    }
  }
}

/// Where a saved master key comes from.
package enum SavedKey {
  case recoveryKey(RestoreRecoveryKey)
  case backup(RestoreKeyFromBackup, file: Descriptor?)

  @Loop func read(for caller: Caller) async throws -> MasterKey {
    try caller.requirePrivilege()
    switch self {
    case .backup(let call, let file):
      let reader = try await BackupReader.open(backupFile(file, of: caller))
      return try await reader.key(passphrase: call.passphrase)
    case .recoveryKey(let call):
      var bytes = Base64.standard.decode(call.key.withoutByteOrderMark.filter { !$0.isWhitespace }) ?? []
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

  package func restoreStore(from source: SavedStore, for caller: Caller) async throws -> RestoredBackup {
    defer { localAccounts.check() }
    let restore = Restore(
      store: store, keyFile: keyFile, source: source, caller: caller, printsOnChips: chips.printsOfStore,
      departures: departures
    ) { [self] in
      keychain.recount()
      credentials.forgetUncounted()
    }
    return try await restore.run().answer
  }
}

/// Only root may give a file. Any call on it may block, so none is made on the loop.
@Loop func backupFile(_ file: Descriptor?, of caller: Caller) throws -> Descriptor {
  try caller.requirePrivilege()
  guard let file else { throw Refusal(.invalidInput, "Send the backup's descriptor with the call.") }
  return file
}
