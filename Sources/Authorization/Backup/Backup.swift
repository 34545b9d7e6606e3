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
      let key = store.key
      // First, since the key leaves the daemon even if the rest then fails.
      try keyFile.database.ignoringKeyFile {
        try store.durably { try caller.record(.backupSaved, in: store) }
      }
      caller.report(RequestProgress(.advice, "Copying the store"))
      try await keyFile.database.onOwnConnection { try $0.run("VACUUM INTO ?", [.text(copy)]) }
      let (source, owners) = try (Files.open(copy), store.vault.owners())
      let size = FileFacts(source)?.size ?? 0
      let writer = try await BackupWriter(to: file, passphrase: call.passphrase)
      try await onOwnThread {
        // Each of these asks the user database.
        let manifest = BackupManifest(size: size, currentOwners: owners.filter(\.isCurrent))
        try writer.write(key: key, manifest: manifest)
      }
      try await copyInSteps(of: size, saying: "KiB written", report: caller.report) {
        let piece = try source.read(exactly: 64 << 10)
        try writer.write(piece)
        return piece.isEmpty ? nil : piece.count
      }
      return SavedBackup(keyID: key.id)
    }
  }
}
