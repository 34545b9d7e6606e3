import BiodAuthCore
import BiodBase64
import BiodEventLoop
import BiodPosix
import BiodProtocol
import BiodSQLite
import BiodSodium

/// `master.key` in the state folder: the key itself or, once its owner has saved a copy, the key
/// sealed by the TPM.
@Loop package final class MasterKeyFile {
  /// Why the store cannot be opened, and what to do.
  package struct Unavailable: Error {
    package let refusal: Refusal

    init(_ cause: String, remedy: String) {
      refusal = Refusal(.unavailable, "\(cause). Nothing was changed, and passwords still work. \(remedy)")
    }

    init(key cause: String) {
      self.init(
        "The master key is unavailable: \(cause)",
        remedy: "With a recovery key or a backup as FILE, run: sudo biodctl recovery-key restore FILE")
    }
  }

  package private(set) var isInTPM: Bool = false
  /// Whether a `Store` has been handed out.
  private(set) var hasOpened = false
  package let folder: String
  let database: StoreFile
  let tpm: TPM
  /// Held by whatever changes the key, or needs it to stay.
  package let gate: Gate = Gate()
  private let files: KeyFiles

  /// `tpm` is that setting.
  package init(folder: String, tpm: String?) {
    self.folder = folder
    self.tpm = TPM(device: tpm, folder: folder)
    files = KeyFiles(folder: folder)
    database = StoreFile(folder: folder)
  }

  var keptStores: KeptStores { KeptStores(folder: folder) }

  package var place: KeyPlace { KeyPlace(masterKey: isInTPM ? "tpm" : "file") }

  /// `body` is called after each change that was flushed to disk, and when another store has been opened.
  package func onChange(_ body: @escaping @Loop () -> Void) { database.onChange = body }

  /// Clears away what the last daemon left unfinished.
  package func tidy() {
    do { try keptStores.tidy() } catch { log("cannot finish the last restore: \(error)") }
    try? Files.removeTree(Scratch.path(in: folder))
  }

  /// With `mayCreate`, a folder that has neither a store nor a key gets both. `slow` is called if
  /// this is about to wait for the TPM.
  package func openStore(mayCreate: Bool, slow: (SealedStore) throws -> Void = { _ in }) async throws -> Store
  {
    try await gate.pass {
      do {
        if try openDatabase(mayBeEmpty: mayCreate && !files.has(.current)) { return try create() }
        if KeyFiles.Slot.allCases.contains(where: isSealedByTPM) { try slow(SealedStore(database)) }
        let store = try await openWithKeyFile()
        if !isInTPM, isMoveDue(of: store) { try slow(SealedStore(database)) }
        if isInTPM { try? tpm.noteDevice() }
        await moveKeyIfDue(of: store)
        hasOpened = true
        return store
      } catch {
        database.close()
        throw unavailable(error)
      }
    }
  }

  /// If an earlier change of key could not finish, `master.key.next` may be the only file with the key in it.
  func freeNextFile(of store: Store) async throws {
    guard files.has(.next) else { return }
    try store.confirmKey()
    try await write(store.key, to: .current, intoTPM: isInTPM, orElseFail: true)
  }

  package func recoveryKey(of store: Store, for root: Administrator) throws -> RecoveryKey {
    try database.ignoringKeyFile { try store.durably { try root.record(.recoveryKeySaved, in: store) } }
    return RecoveryKey(key: store.key.withBytes { Base64.standard.encode($0) }, keyID: store.key.id)
  }

  /// The owner has stored a recovery key or a backup of the key with this id, so the TPM may have it.
  package func confirmSaved(_ id: String, of store: Store, inBackupAt time: Timestamp?) async throws {
    try await gate.pass {
      guard Name(id) == Name(store.key.id) else {
        throw Refusal(.notFound, "The master key has changed meanwhile. Save it again.")
      }
      try database.ignoringKeyFile {
        try store.durably {
          try store.markKeySaved()
          try time.map(BackupMarks(store).confirm)
        }
      }
      if (try? database.requireInPlace()) != nil { await moveKeyIfDue(of: store) }
    }
  }

  /// Opens the store with a key that was saved, and writes the key file anew. `isOpen` is false in standby.
  package func restoreKey(from source: SavedKey, isOpen: Bool, for root: Administrator) async throws -> Store
  {
    let saved = try await source.read()
    return try await gate.pass {
      do {
        if isOpen {
          try database.ignoringKeyFile(database.requireInPlace)
        } else {
          _ = try openDatabase(mayBeEmpty: false)
        }
      } catch { throw (unavailable(error) as? Unavailable)?.refusal ?? error }
      let sealed = SealedStore(database)
      let key = try sealed.latestKey(from: saved)
      guard let store = try sealed.open(with: key, clock: Timestamp.now) else {
        throw Refusal(
          .permissionDenied,
          "That is not this store's key. Use one that was saved since the last rotation, or run: sudo biodctl restore FILE"
        )
      }
      try await write(key, to: .current, intoTPM: tpm.isWanted)
      await sealOtherKeys()
      try store.durably {
        if key.id == saved.id { try store.markKeySaved() }
        try root.record(.recoveryKeyRestored, in: store)
      }
      hasOpened = true
      return store
    }
  }

  /// Puts the database in the scratch folder, which is under `key`, in the store's place. Wherever this stops, the
  /// folder has one store or the other, and its key. `prepare` runs just before, with the whole store in its main
  /// file. If this throws, the old store stays. Otherwise it returns the new one, and what went wrong once that was
  /// in place. Hold the gate.
  func replaceStore(_ store: Store?, under key: MasterKey, isSaved: Bool, prepare: () throws -> Void)
    async throws
    -> (store: Store?, trouble: (any Error)?)
  {
    if let store { try await freeNextFile(of: store) }
    let content = await KeyFileContent(key, sealedBy: tpm.isWanted && (isSaved || isInTPM) ? tpm : nil)
    let staged = "\(folder)/\(Scratch.database)"
    var (new, trouble) = (store, (any Error)?.none)
    try await database.whenWhole {
      try prepare()
      try content.write(to: .next, in: files)
      do { try database.replaceByScratchCopy() } catch { trouble = error }
      if let trouble, Files.exists(staged) {
        files.discardNext()
        if store != nil { try reopen() }
        throw trouble
      }
      do {
        try reopen()
        if let store { adopt(key, in: store) } else { new = try open(with: key, from: .next) }
        (hasOpened, isInTPM) = (true, content.isSealed)
        // Until the database's new name is on the disk, a power cut could bring back the store of the old key.
        if trouble == nil { try promoteNext() }
      } catch { trouble = error }
    }
    return (new, trouble)
  }

  /// No bare key stays beside a sealed one.
  func sealOtherKeys() async {
    guard isInTPM, tpm.isWanted else { return }
    files.discardDrafts()
    await keptStores.moveKeys(intoTPM: true, tpm)
  }

  private func reopen() throws {
    try database.open()
    database.watchKeyFile()
  }

  /// If the database is now under `key`. One that cannot say is closed, so that nothing is written under a wrong key.
  func adopt(_ key: MasterKey, in store: Store) {
    let sealed = SealedStore(database)
    do {
      if try sealed.isSealed(under: key) { store.adopt(key, previous: try sealed.previousKey(before: key)) }
      store.vault.lookForSweeps()
    } catch { database.close() }
  }

  /// Returns whether it is empty. A key with no store beside it means that the store was lost, not that a new
  /// one is wanted.
  private func openDatabase(mayBeEmpty: Bool) throws -> Bool {
    let isMissing = !Files.exists(database.name)
    guard mayBeEmpty || !isMissing && !SealedStore.isEmptied(database.name) else {
      throw DatabaseError("\(database.name) \(isMissing ? "is missing" : "has been emptied")")
    }
    try database.open()
    let isEmpty = try SealedStore(database).isEmpty()
    guard mayBeEmpty || !isEmpty else { throw DatabaseError("\(database.name) has been emptied") }
    return isEmpty
  }

  /// The key gets its name last, so `master.key` is never there without a store.
  private func create() throws -> Store {
    let key = MasterKey()
    try key.withBytes { try files.write($0, to: .next) }
    let store = try open(with: key, from: .next)
    try promoteNext()
    return store
  }

  private func openWithKeyFile() async throws -> Store {
    if files.has(.next), let store = try? await open(with: read(.next), from: .next) {
      try promoteNext()
      return store
    }
    let store = try await open(with: read(.current), from: .current)
    database.watchKeyFile()
    if files.has(.next), (try? store.confirmKey()) != nil { files.discardNext() }
    return store
  }

  private func unavailable(_ error: any Error) -> any Error {
    guard let error = error as? DatabaseError, !error.isFromLaterVersion else { return error }
    return Unavailable(
      "The store is unavailable: \(error)",
      remedy:
        "Put back a copy of it, or run: sudo biodctl restore FILE. To start again, move \(folder) away and restart biod."
    )
  }

  private func read(_ slot: KeyFiles.Slot) async throws -> MasterKey {
    do {
      let content = try KeyFileContent(of: slot, in: files)
      isInTPM = content.isSealed
      return try await content.key(unsealedBy: tpm)
    } catch {
      throw Unavailable(key: "\(error)")
    }
  }

  private func open(with key: MasterKey, from slot: KeyFiles.Slot) throws -> Store {
    guard let store = try SealedStore(database).open(with: key, clock: Timestamp.now) else {
      throw Unavailable(key: "\(files.path(slot)) is not the key of this store")
    }
    return store
  }

  /// Into the TPM once it has been saved, or out of one that is no longer wanted. If the key cannot move, it
  /// serves from where it is.
  private func moveKeyIfDue(of store: Store) async {
    if isMoveDue(of: store) {
      if isInTPM { await keptStores.moveKeys(intoTPM: false, tpm) }
      try? await write(store.key, to: .current, intoTPM: !isInTPM)
    }
    await sealOtherKeys()
  }

  private func isMoveDue(of store: Store) -> Bool {
    isInTPM ? tpm.isRefused : tpm.isWanted && (try? store.isKeySaved()) == true
  }

  private func isSealedByTPM(_ slot: KeyFiles.Slot) -> Bool {
    (try? KeyFileContent(of: slot, in: files))?.isSealed == true
  }

  func promoteNext() throws {
    defer { database.watchKeyFile() }
    try files.promoteNext()
  }

  /// A TPM that does not work is no reason to have no fingers at all, but a rotation never trades a key that it
  /// holds for a bare one.
  func write(_ key: MasterKey, to slot: KeyFiles.Slot, intoTPM: Bool, orElseFail: Bool = false)
    async throws
  {
    let content = await KeyFileContent(key, sealedBy: intoTPM ? tpm : nil)
    guard content.isSealed == intoTPM || !orElseFail else {
      throw Refusal(
        .unavailable, "The TPM did not take the new key, so nothing was changed. See: journalctl -u biod")
    }
    // The TPM takes its time, and another store's key must not be overwritten.
    try database.ignoringKeyFile(database.requireInPlace)
    defer { if slot == .current { database.watchKeyFile() } }
    try content.write(to: slot, in: files)
    if slot == .current { isInTPM = content.isSealed }
  }
}
