import BiodAuthCore
import BiodEventLoop
import BiodPosix
import BiodProtocol
import BiodSQLite
import BiodSodium

/// A store in the scratch folder, which is being made ready to take the present one's place.
@Loop struct StagedStore {
  let key: MasterKey
  let isKeySaved: Bool
  /// Of a backup: those whose accounts were theirs when it was made.
  private(set) var users: [RestoredUser]
  private let path: String

  init(
    unpacking reader: BackupReader, passphrase: String, to path: String,
    report: @Loop (RequestProgress) -> Void
  )
    async throws
  {
    let key = try await reader.key(passphrase: passphrase)
    let manifest = try await onOwnThread { try reader.manifest() }
    let copy = try Files.create(path)
    try await copyInSteps(of: manifest.size, saying: "KiB checked", report: report) {
      guard let piece = try reader.next() else { return nil }
      try copy.write(piece)
      return piece.count
    }
    (self.key, self.path, isKeySaved) = (key, path, true)
    do {
      users = try await onOwnThread {
        try Self.adapt(Scratch.open(path, with: key), current: manifest.currentOwners)
      }
    } catch let error as DatabaseError where error.isFromLaterVersion {
      throw Refusal(
        .permissionDenied,
        "The backup is from a later version of biod. Nothing was changed. Install that version.")
    }
  }

  /// `folder` holds a store that was kept aside, which stays as it is.
  init(copying folder: String, to path: String, tpm: TPM) async throws {
    let (files, database) = (KeyFiles(folder: folder), folder + "/biod.db")
    var cause = "it lacks its database or its key"
    for slot in KeyFiles.Slot.allCases where files.has(slot) && Files.exists(database) {
      do {
        let key = try await KeyFileContent(of: slot, in: files).key(unsealedBy: tpm)
        let isSaved = try await onOwnThread {
          try Files.removeTree(path)
          try SQLiteDatabase(path: database, migrations: SealedStore.migrations, upgrades: false)
            .run("VACUUM INTO ?", [.text(path)])
          return try Scratch.open(path, with: key).isKeySaved()
        }
        (self.key, self.path, isKeySaved, users) = (key, path, isSaved, [])
        return
      } catch { cause = error is Refusal ? "\(files.path(slot)) is not its key" : "\(error)" }
    }
    throw Refusal(.permissionDenied, "The store in \(folder) does not open: \(cause). Nothing was changed.")
  }

  /// Whoever has taken the name of an account that went after the backup must not get what the backup has of it.
  mutating func retireAccounts(goneIn log: AuditLog) async throws {
    let time = try await onOwnThread { [path, key] in
      try BackupMarks(Scratch.open(path, with: key)).lastTime()
    }
    // A damaged log is a reason to restore, and must not prevent it.
    guard let time, let gone = try? await Departure.all(in: log, sinceBackupAt: time) else { return }
    for index in users.indices {
      let name = users[index].name
      guard let departure = gone[Name(name)] else { continue }
      try await onOwnThread { [path, key] in
        let store = try Scratch.open(path, with: key)
        try store.durably { try departure.retire(name, in: store, detail: "after the backup") }
      }
      users[index].hasGone = true
    }
  }

  /// Audits the restore, and leaves the whole store in one file, on the disk.
  func finish(displacing prints: [[UInt8]], user: String, detail: AuditDetail) async throws {
    try await onOwnThread { [path, key] in
      let store = try Scratch.open(path, with: key)
      try store.durably {
        try prints.forEach(DisplacedPrints(store).add)
        try store.audit.record(.backupRestored, user: user, detail: detail)
      }
      try store.flushToMainFile()
      try Files.flush(path)
    }
  }

  /// Each user's records go to the uid that their name has here, and a past account's to nobody. For each owner
  /// this asks the user database, which may be across a network.
  private nonisolated static func adapt(_ store: Store, current: [Owner]) throws -> [RestoredUser] {
    let (owners, current) = (try store.vault.owners(), Set(current))
    func move(_ old: Owner, to new: Owner) throws {
      try store.vault.empty(old, into: new)
      while try store.vault.continueSweeping() {}
    }
    var users: [RestoredUser] = []
    try store.durably {
      // First those whose name has that very uid here, or yet may.
      for past in owners where !current.contains(past) && !past.isRetired {
        guard case let here = Owner(named: past.name), here == past || here.uid == nil else { continue }
        try move(past, to: past.retired(avoiding: owners))
      }
      for owner in owners where current.contains(owner) {
        let here = Owner(named: owner.name)
        if here.uid != nil, here != owner {
          // If the user database was down at the backup, a name's past uids are listed too. Root must choose.
          guard try !store.vault.owners(resembling: owner).contains(where: current.contains) else { continue }
          try move(owner, to: here)
        }
        users.append(RestoredUser(name: owner.name, oldUID: owner.uid, uid: here.uid))
      }
      try store.markKeySaved()
      try BackupMarks(store).confirmAll()
      try SeenAccounts(store).removeAll()  // This machine may not have them yet.
      try store.audit.beginHold()  // A backup does not carry `audit-days`.
    }
    return users
  }
}
