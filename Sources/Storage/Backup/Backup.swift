import BiodAuthCore
import BiodEventLoop
import BiodPosix
import BiodProtocol

package enum Backup {
  /// The backup is of one moment, and logins go on while it is written.
  @Loop package static func save(
    _ store: Store, from keyFile: MasterKeyFile, to file: Descriptor?, passphrase: String,
    for root: Administrator,
    clock: () -> Timestamp
  ) async throws -> SavedBackup {
    let file = try backupFile(file)
    let passphrase = try await Passphrase(new: passphrase)
    return try await Scratch.with(keyFile) { copy in
      let (key, time) = (store.key, clock())
      // First, since the key leaves the daemon even if the rest then fails.
      try keyFile.database.ignoringKeyFile {
        try store.durably {
          try root.record(.backupSaved, in: store)
          try BackupMarks(store).begin(at: time)
        }
      }
      root.report(RequestProgress(.advice, Phrase(verbatim: "Copying the store")))
      try await keyFile.database.onOwnConnection { try $0.run("VACUUM INTO ?", [.text(copy)]) }
      // Of the copy, since the store goes on changing. Each owner is looked up in the user database.
      let owners = try await onOwnThread {
        try Scratch.open(copy, with: key).vault.owners().filter(\.mayBeCurrent)
      }
      let source = try Files.open(copy)
      let manifest = BackupManifest(size: FileFacts(source)?.size ?? 0, currentOwners: owners)
      let writer = try await BackupWriter(to: file, passphrase: passphrase)
      try await onOwnThread { try writer.write(key: key, manifest: manifest) }
      try await copyInSteps(of: manifest.size, saying: "KiB written", report: root.report) {
        let piece = try source.read(exactly: 64 << 10)
        try writer.write(piece)
        return piece.isEmpty ? nil : piece.count
      }
      return SavedBackup(keyID: key.id, backup: time.milliseconds)
    }
  }
}
