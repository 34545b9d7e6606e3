import BiodAuthCore
import BiodEventLoop
import BiodPosix
import BiodProtocol
import BiodSQLite
import BiodSodium

/// `master.key` in the state folder: the key itself or, once its owner has saved a copy, the key
/// sealed by the TPM.
@Loop final class MasterKeyFile {
  /// Why the store cannot be opened, and what to do.
  struct Unavailable: Error {
    let refusal: Refusal

    init(_ cause: String, remedy: String) {
      refusal = Refusal(.unavailable, "\(cause). Nothing was changed, and passwords still work. \(remedy)")
    }

    init(key cause: String) {
      self.init(
        "The master key is unavailable: \(cause)",
        remedy: "With a recovery key or a backup as FILE, run: sudo biodctl recovery-key restore FILE")
    }
  }

  private static let tpmMark = Array("sealed by the TPM\n".utf8)

  private(set) var isInTPM = false
  /// Whether a `Store` has been handed out.
  private(set) var hasOpened = false
  let folder: String
  let database: StoreFile
  let tpm: TPM
  /// Held by whatever changes the key, or needs it to stay.
  let gate = Gate()
  private let files: KeyFiles

  init(folder: String, tpm: TPM) {
    self.folder = folder
    self.tpm = tpm
    files = KeyFiles(folder: folder)
    database = StoreFile(folder: folder)
  }

  var place: KeyPlace { KeyPlace(masterKey: isInTPM ? "tpm" : "file") }

  /// With `mayCreate`, a folder that has neither a store nor a key gets both. `slow` is called, with the database
  /// open, if this is about to wait for the TPM.
  func openStore(mayCreate: Bool, slow: () throws -> Void = {}) async throws -> Store {
    try await gate.pass {
      do {
        if try openDatabase(mayBeEmpty: mayCreate && !files.has(.current)) { return try create() }
        if KeyFiles.Slot.allCases.contains(where: isSealedByTPM) { try slow() }
        let store = try await openWithKeyFile()
        if !isInTPM, isMoveDue(of: store) { try slow() }
        await moveKeyIfDue(of: store)
        hasOpened = true
        return store
      } catch {
        database.close()
        throw unavailable(error)
      }
    }
  }

  /// Logins go on throughout. If this is cancelled once the key has changed, `Upkeep` does the rest.
  func rotate(_ store: Store, recording: () throws -> Void, working: () -> Void) async throws {
    try await gate.pass {
      try await requireSoundIndex()
      try await resealRecords(of: store, working: working)
      while try store.audit.isDigestBehind(), try await database.inBackground(store.audit.digestPage) {
        working()
      }
      // If an earlier rotation could not finish, its file may be the only one with the key in it.
      if files.has(.next) {
        try store.confirmKey()
        try await write(store.key, to: .current, intoTPM: isInTPM, orElseFail: true)
      }
      let key = MasterKey()
      try await write(key, to: .next, intoTPM: isInTPM, orElseFail: true)
      do {
        defer { adopt(key, in: store) }  // An error may come after the commit.
        try store.beginRotation(to: key) {
          try recording()
          if isInTPM { try store.keepRecoverable(key) }
          return false
        }
      }
      try promoteNext()
      if store.previousKey == nil { try? store.flushToMainFile() }  // The log holds boxes under the old key.
      try await resealRecords(of: store, working: working)
    }
  }

  /// Finishes a rotation that was interrupted after it had changed the key.
  func finishRotation(of store: Store) async throws {
    try await gate.pass {
      try await requireSoundIndex()
      try await resealRecords(of: store) {}
    }
  }

  private func resealRecords(of store: Store, working: () -> Void) async throws {
    guard store.previousKey != nil else { return }
    while store.previousKey != nil {
      try await database.inBackground { try store.continueRotation() }
      working()
    }
    try store.endRotation()
  }

  private func requireSoundIndex() async throws {
    try database.requireInPlace()
    try await database.onOwnConnection { try SealedStore($0).requireSoundIndex() }
  }

  /// The owner has stored a recovery key or a backup of the key with this id, so the TPM may have it.
  func confirmSaved(_ id: String, of store: Store) async throws {
    try await gate.pass {
      guard Name(id) == Name(store.key.id) else {
        throw Refusal(.notFound, "The master key has changed meanwhile. Save it again.")
      }
      try database.ignoringKeyFile(store.markKeySaved)
      if (try? database.requireInPlace()) != nil { await moveKeyIfDue(of: store) }
    }
  }

  /// Opens the store with a key that was saved, and writes the key file anew. `isOpen` is false in standby.
  func restore(_ saved: MasterKey, isOpen: Bool, for caller: Caller) async throws -> Store {
    try await gate.pass {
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
      try store.durably {
        if key.id == saved.id { try store.markKeySaved() }
        try caller.record(.recoveryKeyRestored, in: store)
      }
      hasOpened = true
      return store
    }
  }

  /// Puts the database at `staged`, which is in this folder and under `key`, in the store's place. Wherever
  /// this stops, the folder has one store or the other, and its key. `prepare` runs just before. Hold the gate.
  func replaceStore(_ store: Store?, by staged: String, key: MasterKey, prepare: () throws -> Void)
    async throws
  {
    var content = await content(for: key, intoTPM: tpm.isWanted)
    defer { wipe(&content) }
    try Task.checkCancellation()
    try? database.dropHistory()
    try prepare()
    try files.write(content, to: .next)
    database.close()
    for suffix in ["-wal", "-shm"] { Files.remove(database.name + suffix) }
    let renamed = Result { try Files.renameDurably(staged, to: "biod.db", in: folder) }
    try database.open()
    if let store { adopt(key, in: store) }
    try renamed.get()
    try promoteNext()
    isInTPM = content.starts(with: Self.tpmMark)
  }

  /// If the database is now under `key`. One that cannot say is closed, so that nothing is written under a wrong key.
  private func adopt(_ key: MasterKey, in store: Store) {
    let sealed = SealedStore(database)
    do {
      if try sealed.isSealed(under: key) { store.adopt(key, previous: try sealed.previousKey(before: key)) }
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
    var bytes: [UInt8]
    do {
      bytes = try files.read(slot)
      isInTPM = bytes.starts(with: Self.tpmMark)
      if isInTPM { bytes = try await tpm.unseal(Array(bytes.dropFirst(Self.tpmMark.count))) }
    } catch {
      throw Unavailable(key: "\(error)")
    }
    guard let key = MasterKey(taking: &bytes) else {
      throw Unavailable(key: "\(files.path(slot)) is damaged")
    }
    return key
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
    guard isMoveDue(of: store) else { return }
    try? await write(store.key, to: .current, intoTPM: !isInTPM)
  }

  private func isMoveDue(of store: Store) -> Bool {
    isInTPM ? tpm.isRefused : tpm.isWanted && (try? store.isKeySaved()) == true
  }

  private func isSealedByTPM(_ slot: KeyFiles.Slot) -> Bool {
    var bytes = (try? files.read(slot)) ?? []
    defer { wipe(&bytes) }
    return bytes.starts(with: Self.tpmMark)
  }

  private func promoteNext() throws {
    defer { database.watchKeyFile() }
    try files.promoteNext()
  }

  /// A TPM that does not work is no reason to have no fingers at all, but a rotation never trades a key that it
  /// holds for a bare one.
  private func write(_ key: MasterKey, to slot: KeyFiles.Slot, intoTPM: Bool, orElseFail: Bool = false)
    async throws
  {
    var content = await content(for: key, intoTPM: intoTPM)
    defer { wipe(&content) }
    let isSealed = content.starts(with: Self.tpmMark)
    guard isSealed == intoTPM || !orElseFail else {
      throw Refusal(
        .unavailable, "The TPM did not take the new key, so nothing was changed. See: journalctl -u biod")
    }
    // The TPM takes its time, and another store's key must not be overwritten.
    try database.ignoringKeyFile(database.requireInPlace)
    defer { if slot == .current { database.watchKeyFile() } }
    try files.write(content, to: slot)
    if slot == .current { isInTPM = isSealed }
  }

  /// The bare key if the TPM does not take it, and give it back.
  private func content(for key: MasterKey, intoTPM: Bool) async -> [UInt8] {
    await key.lendingBytes { bytes in
      do { if intoTPM { return Self.tpmMark + (try await tpm.sealAndCheck(bytes)) } } catch {
        log("cannot seal the master key: \(error)")
      }
      return bytes.map { $0 }  // A copy of its own, for the caller to wipe.
    }
  }
}
