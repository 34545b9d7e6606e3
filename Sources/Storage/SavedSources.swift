import BiodBase64
import BiodEventLoop
import BiodPosix
import BiodProtocol
import BiodSodium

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

  @Loop func read() async throws -> MasterKey {
    switch self {
    case .backup(let call, let file):
      let reader = try await BackupReader.open(backupFile(file))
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

/// Any call on it may block, so none is made on the loop.
func backupFile(_ file: Descriptor?) throws -> Descriptor {
  guard let file else { throw Refusal(.invalidInput, "Send the backup's descriptor with the call.") }
  return file
}
