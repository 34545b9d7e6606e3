import BiodAuthCore
import BiodPosix
import BiodProtocol
import BiodSQLite

extension Authority {
  /// The backup is of one moment, and logins go on while it is written.
  package func saveBackup(_ call: SaveBackup, to file: Descriptor?, for caller: Caller) async throws
    -> SavedBackup
  {
    let file = try backupFile(file, of: caller)
    let passphrase = try await Passphrase(new: call.passphrase)
    return try await Scratch.with(keyFile) { copy in
      let (key, time) = (store.key, clock())
      // First, since the key leaves the daemon even if the rest then fails.
      try keyFile.database.ignoringKeyFile {
        try store.durably {
          try caller.record(.backupSaved, in: store)
          try BackupMarks(store).begin(at: time)
        }
      }
      caller.report(RequestProgress(.advice, "Copying the store"))
      try await keyFile.database.onOwnConnection { try $0.run("VACUUM INTO ?", [.text(copy)]) }
      // Of the copy, since the store goes on changing. Each owner is looked up in the user database.
      let owners = try await onOwnThread {
        try Scratch.open(copy, with: key).vault.owners().filter(\.mayBeCurrent)
      }
      let source = try Files.open(copy)
      let manifest = BackupManifest(size: FileFacts(source)?.size ?? 0, currentOwners: owners)
      let writer = try await BackupWriter(to: file, passphrase: passphrase)
      try await onOwnThread { try writer.write(key: key, manifest: manifest) }
      try await copyInSteps(of: manifest.size, saying: "KiB written", report: caller.report) {
        let piece = try source.read(exactly: 64 << 10)
        try writer.write(piece)
        return piece.isEmpty ? nil : piece.count
      }
      return SavedBackup(keyID: key.id, backup: time.milliseconds)
    }
  }
}
