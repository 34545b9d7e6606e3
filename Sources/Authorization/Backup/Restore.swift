import BiodAuthCore
import BiodEventLoop
import BiodPosix
import BiodProtocol
import BiodSQLite
import BiodSodium

/// Replaces the store by a backup. All of the backup is checked and made ready before anything changes.
@Loop struct Restore {
  private typealias Move = (old: Owner, new: Owner)

  /// Nil in standby.
  let store: Store?
  let keyFile: MasterKeyFile
  let call: RestoreBackup
  let caller: Caller

  /// `replacing` is called just before the stores change places, to forget what was known of the old one.
  func run(from file: Descriptor?, replacing: () -> Void = {}) async throws -> RestoredBackup {
    let reader = try BackupReader(from: backupFile(file, of: caller))
    _ = try mustKeepAside()
    guard let passphrase = call.passphrase else {
      throw Refusal(.passwordRequired, "Restoring takes the backup's passphrase.")
    }
    return try await Scratch.with(keyFile) { copy in
      guard store != nil || !keyFile.hasOpened else {
        throw Refusal(
          .unavailable, "The store has opened meanwhile. Nothing was changed. Run the command again.")
      }
      let key = try await reader.key(passphrase: passphrase)
      let manifest = try await onOwnThread { try reader.manifest() }
      try await unpack(reader, size: manifest.size, to: copy)
      let owners = try await onOwnThread { try Self.open(copy, with: key).vault.owners() }
      let current = Set(manifest.currentOwners).intersection(owners)
      // For each owner these ask the user database, which may be across a network.
      let (moves, users) = try await onOwnThread {
        let users = owners.filter(current.contains).map {
          RestoredUser(name: $0.name, oldUID: $0.uid, uid: SystemUser.uid(named: $0.name))
        }
        return (Self.moves(for: owners, current: current), users)
      }
      try await prepare(copy, key: key, moves: moves)
      var aside: String?
      try await keyFile.replaceStore(store, by: Scratch.database, key: key) {
        if try mustKeepAside() { aside = try keepAside() }
        replacing()
      }
      return RestoredBackup(users: users, keptAside: aside)
    }
  }

  private var oldFiles: [String] {
    (keyFile.database.paths + KeyFiles.Slot.allCases.map(KeyFiles(folder: keyFile.folder).path)).filter(
      Files.exists)
  }

  /// Whether there is anything to lose. If so, it fails unless the person has agreed.
  private func mustKeepAside() throws -> Bool {
    let isEmpty = try? store.map { store in
      try keyFile.database.requireInPlace()
      return try store.audit.lastID() == 0 && store.vault.owners().isEmpty
    }
    guard isEmpty != true, !oldFiles.isEmpty else { return false }
    guard call.invalidate == true else {
      throw Refusal(
        .wouldInvalidate,
        "This replaces every user's fingers, passcode, keys and secrets, and the audit log, by those in the backup. "
          + "The present store is kept aside.")
    }
    return true
  }

  private func keepAside() throws -> String {
    let folder = "\(keyFile.folder)/replaced-\(Timestamp.now().universal)"
    try Files.makeFolder(folder, mode: 0o700)
    for path in oldFiles { try Files.link(path, as: folder + path.dropFirst(keyFile.folder.count)) }
    try Files.flush(folder)
    return folder
  }

  private func unpack(_ reader: BackupReader, size: Int, to path: String) async throws {
    let copy = try Files.create(path)
    try await copyInSteps(of: size, saying: "KiB checked", report: caller.report) {
      guard let piece = try reader.next() else { return nil }
      try copy.write(piece)
      return piece.count
    }
  }

  /// Each user's records go to the uid that their name has here. A past account's must go to nobody, so if
  /// this machine gives its name that very uid, or yet may, they first move to one that is not in use.
  private nonisolated static func moves(for owners: [Owner], current: Set<Owner>) -> [Move] {
    let taken = Set(owners.compactMap(\.uid))
    let exposed = owners.filter {
      !current.contains($0) && ($0.isCurrent || Owner(named: $0.name).uid == nil)
    }
    let unused = (0..<UInt32.max).reversed().lazy.filter { !taken.contains($0) }
    let past: [Move] = zip(exposed, unused).map { ($0, Owner(name: $0.name, uid: $1)) }
    let renumbered: [Move] = current.map { ($0, Owner(named: $0.name)) }.filter { $1.uid != nil && $0 != $1 }
    return past + renumbered
  }

  private func prepare(_ path: String, key: MasterKey, moves: [Move]) async throws {
    let (user, detail) = (caller.userName, caller.describe())
    try await onOwnThread {
      let store = try Self.open(path, with: key)
      try store.durably {
        for (old, new) in moves { try store.vault.move(from: old, to: new) }
        try store.markKeySaved()
        try store.audit.beginHold()  // A backup does not carry `audit-days`.
        try store.audit.record(.backupRestored, user: user, detail: detail)
      }
      try store.flushToMainFile()
      try Files.flush(path)
    }
  }

  private nonisolated static func open(_ path: String, with key: MasterKey) throws -> Store {
    do {
      let sealed = SealedStore(try SQLiteDatabase(path: path, migrations: SealedStore.migrations))
      guard try sealed.isSealed(under: key), let store = try sealed.open(with: key, clock: Timestamp.now)
      else {
        throw Refusal(
          .tampered, "The store in the backup is damaged. Nothing was changed. Use an earlier backup.")
      }
      return store
    } catch let error as DatabaseError where error.isFromLaterVersion {
      throw Refusal(
        .permissionDenied,
        "The backup is from a later version of biod. Nothing was changed. Install that version.")
    }
  }
}
