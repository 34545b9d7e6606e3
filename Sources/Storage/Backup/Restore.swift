import BiodAuthCore
import BiodEventLoop
import BiodPosix
import BiodProtocol

/// Replaces the store by a backup, or by a store that was kept aside. All of that is checked and made ready before
/// anything changes, and once the stores have changed places nothing is an error.
@Loop package struct Restore {
  /// What the present store has put on readers' chips.
  package var printsOnChips: @Loop () async throws -> [[UInt8]] = { [] }
  /// What it holds, in a person's words.
  package var contents: @Loop () throws -> String? = { nil }
  /// Called just before the stores change places, to forget what was known of the old one.
  package var replacing: @Loop () -> Void = {}
  private let store: Store?
  private let keyFile: MasterKeyFile
  private let source: SavedStore
  private let root: Administrator

  /// `store` is nil in standby.
  package init(of store: Store?, in keyFile: MasterKeyFile, from source: SavedStore, for root: Administrator)
  {
    (self.store, self.keyFile, self.source, self.root) = (store, keyFile, source, root)
  }

  /// The store is nil if it is in place, and did not open.
  package func run() async throws -> (store: Store?, answer: RestoredBackup) {
    switch source {
    case .backup(let call, let file):
      let reader = try await BackupReader.open(backupFile(file))
      _ = try mustKeepAside()
      guard let passphrase = call.passphrase else {
        throw Refusal(.passwordRequired, "Restoring takes the backup's passphrase.")
      }
      return try await install { path in
        var staged = try await StagedStore(
          unpacking: reader, passphrase: passphrase, to: path, report: root.report)
        if let store { try await staged.retireAccounts(goneIn: store.audit) }
        return staged
      }
    case .kept(let call):
      let path = try keptStore(named: call.folder)
      _ = try mustKeepAside()
      return try await install(inPlaceOf: path) {
        try await StagedStore(copying: path, to: $0, tpm: keyFile.tpm)
      }
    }
  }

  private func install(inPlaceOf kept: String? = nil, _ stage: @Loop (String) async throws -> StagedStore)
    async throws -> (store: Store?, answer: RestoredBackup)
  {
    try await Scratch.with(keyFile) { path in
      guard store != nil || !keyFile.hasOpened else {
        throw Refusal(
          .unavailable, "The store has opened meanwhile. Nothing was changed. Run the command again.")
      }
      let (staged, keptStores) = (try await stage(path), keyFile.keptStores)
      let detail: AuditDetail = kept.map { "from \($0), \(root.detail)" } ?? root.detail
      try await staged.finish(displacing: printsOnChips(), user: root.name, detail: detail)
      defer { _ = try? keptStores.settleDraft() }
      let (new, trouble) = try await keyFile.replaceStore(
        store, under: staged.key, isSaved: staged.isKeySaved
      ) {
        if try mustKeepAside() { try keptStores.makeDraft(of: oldFiles) }
        replacing()
      }
      var answer = RestoredBackup(users: staged.users, trouble: trouble.map(Self.describe))
      do {
        answer.keptAside = try keptStores.settleDraft()
        if trouble == nil { try kept.map(keptStores.discard) }
      } catch { answer.trouble = answer.trouble ?? Self.describe(error) }
      try? await uncancellable { await keyFile.sealOtherKeys() }
      return (new, answer)
    }
  }

  private static func describe(_ trouble: any Error) -> String {
    "\(trouble). Check its disk, and run: sudo systemctl restart biod"
  }

  /// With no name, the last.
  private func keptStore(named name: String?) throws -> String {
    let all = keyFile.keptStores.all
    let last = name?.split(separator: "/").last
    guard let path = all.last(where: { name == nil || $0.split(separator: "/").last == last }) else {
      throw Refusal(
        .notFound, all.isEmpty ? "No restore has kept a store aside." : "Name one of these: \(all.abridged)")
    }
    return path
  }

  /// The log is among them only if its database does not open.
  private var oldFiles: [String] {
    (keyFile.database.paths + KeyFiles.Slot.allCases.map(KeyFiles(folder: keyFile.folder).path))
      .filter { FileFacts(path: $0)?.size ?? 0 > 0 }
  }

  /// Whether there is anything to lose. If so, it fails unless the person has agreed.
  private func mustKeepAside() throws -> Bool {
    if let store {
      try keyFile.database.requireInPlace()
      if (try? store.audit.lastID() == 0 && store.vault.owners().isEmpty) == true { return false }
    }
    guard !oldFiles.isEmpty else { return false }
    guard source.isAgreed else {
      let contents = (try? contents()).map { ": \($0)" } ?? ""
      throw Refusal(
        .wouldInvalidate,
        "This replaces every user's fingers, passcode, keys, passkeys and secrets, and the audit log. "
          + "The present store is kept aside\(contents).")
    }
    return true
  }
}
