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
    let (folder, identity) = (keyFile.folder, FileFacts(file)?.identity)
    guard
      try !Files.list(folder).contains(where: { FileFacts(path: "\(folder)/\($0)")?.identity == identity })
    else {
      throw Refusal(
        .invalidInput, "A backup cannot lie in \(folder), among the store's own files. Choose another place.")
    }
    return try await Scratch.with(keyFile) { copy in
      let (key, original) = (store.key, keyFile.database.name)
      // First, since the key leaves the daemon even if the rest then fails.
      try keyFile.database.ignoringKeyFile {
        try store.durably { try caller.record(.backupSaved, in: store) }
      }
      caller.report(RequestProgress(.advice, "Copying the store"))
      try await onOwnThread {
        try SQLiteDatabase(path: original, migrations: SealedStore.migrations, leavesFilesAlone: true)
          .run("VACUUM INTO ?", [.text(copy)])
      }
      let source = try Files.open(copy)
      let manifest = BackupManifest(
        size: FileFacts(source)?.size ?? 0, currentOwners: try store.vault.owners().filter(\.isCurrent))
      let writer = try await onOwnThread {
        try BackupWriter(to: file, passphrase: call.passphrase, key: key, manifest: manifest)
      }
      try await copyInSteps(of: manifest.size, saying: "KiB written", report: caller.report) {
        let piece = try source.read(exactly: 64 << 10)
        try writer.write(piece)
        return piece.isEmpty ? nil : piece.count
      }
      return SavedBackup(keyID: key.id)
    }
  }
}
