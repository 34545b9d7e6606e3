import BiodAuthCore
import BiodPosix
import BiodSQLite
import BiodSodium

/// The master key is not to be had, or is not this database's.
struct KeyUnavailable: Error, CustomStringConvertible {
  let description: String
  /// Whether the database is under one of master.key's earlier keys.
  var isBackup: Bool = false
}

/// What a rotation replaces.
final class Keys: Sendable {
  let master: MasterKey
  /// The master key before, while a rotation is under way.
  let previous: MasterKey?
  let digests: [[UInt8]]

  fileprivate init(of store: Store, in database: any Database) throws {
    guard let digests = Records.digestKeys(in: store.vault) else {
      throw DatabaseError("\(database.name) has lost its index key. Restore it from a backup.")
    }
    (master, previous, self.digests) = (store.key, store.previousKey, digests)
  }
}

/// A database connection, and the sealed store on it. For one thread at a time.
final class StoreConnection {
  let database: any Database
  let store: Store
  private(set) var keys: Keys
  /// What any connection of this process last found to be in force, or nil if that is a key it does not have.
  /// So an idle connection does not go on believing records that were made with the old keys.
  private let newestKeys: Lock<Keys?>
  let files: KeyFiles
  private let clock: () -> Timestamp

  /// An empty database gets a master key, unless the folder has one.
  init(_ database: any Database, files: KeyFiles, newestKeys: Lock<Keys?>, clock: @escaping () -> Timestamp)
    throws
  {
    (self.database, self.files, self.newestKeys, self.clock) = (database, files, newestKeys, clock)
    if try SealedStore(database).isEmpty() {
      try database.transaction(durable: true) {
        guard try SealedStore(database).isEmpty() else { return }
        if !files.has(.current) { try MasterKey().withBytes { try files.write($0, to: .current) } }
        try Records.createDigestKey(in: Self.open(database, files, clock).store.vault)
      }
    }
    store = try Self.open(database, files, clock).store
    keys = try Keys(of: store, in: database)
  }

  /// Asks the database only if the key was last found to be wrong, or a rotation to be under way.
  func useNewestKeys() throws {
    guard let newest = newestKeys.withLock({ $0 }), newest.previous == nil else { return try renewKey() }
    if newest !== keys { use(newest) }
  }

  /// Follows a rotation. What a stale key cannot open is not tampering, and what it sealed would be lost.
  func renewKey() throws {
    if let newest = newestKeys.withLock({ $0 }), newest !== keys { use(newest) }
    let sealed = SealedStore(database)
    if try sealed.isSealed(under: keys.master), try keys.previous == nil || sealed.isRotating() {
      return newestKeys.withLock { $0 = $0 ?? keys }
    }
    var found: Keys?
    defer { newestKeys.withLock { $0 = found } }
    found = try Keys(of: Self.open(database, files, clock).store, in: database)
    found.map(use)
  }

  private func use(_ new: Keys) {
    keys = new
    store.adopt(new.master, previous: new.previous)
  }

  func transaction<Result>(durable: Bool, _ body: () throws -> Result) throws -> Result {
    try database.transaction(durable: durable) {
      try renewKey()
      return try body()
    }
  }

  /// Finishes or undoes a rotation that was interrupted. Hold the folder's lock.
  func settleKeyFiles() throws {
    guard files.has(.next) else { return }
    // A rotation's commit may still be under way, or be in the log after a failed flush. This one follows it.
    try transaction(durable: true, { try store.confirmKey() })
    try Self.open(database, files, clock).slot == .next ? files.promoteNext() : files.discardNext()
  }

  /// Changes the key, and leaves the rest to `continueRotation`. Hold the folder's lock.
  func beginRotation() throws {
    let key = MasterKey()
    try KeyRing.write(key, before: files, to: files, .next)
    try store.beginRotation(to: key) {
      // The folder's lock does not reach an instance on another machine.
      guard try SealedStore(database).isSealed(under: store.key) else {
        throw KeyUnavailable(
          description: "another instance has just rotated the key; copy its master.key here")
      }
      try store.audit.record(.masterKeyRotated, user: "", detail: "")
      try Records(self, for: .server, at: clock()).addDigestKey(under: key)
      return true
    }
    try files.promoteNext()
    try renewKey()
  }

  /// Takes one short step. False if the rotation is over. Any number of instances may do this at once.
  func continueRotation() throws -> Bool {
    let hasRehashed = try transaction(durable: false) {
      try keys.previous != nil && Records(self, for: .server, at: clock()).rehashSomeAccounts()
    }
    guard keys.previous != nil else { return false }
    guard !hasRehashed else { return true }
    let rotating = keys.master.id
    try store.continueRotation {
      try renewKey()
      guard keys.master.id == rotating else {
        throw KeyUnavailable(description: "another rotation has begun")
      }
    }
    guard store.previousKey == nil else { return true }
    try store.endRotation(checking: renewKey)
    return false
  }

  /// `next` comes first, so that a rotation which promotes it meanwhile is not missed.
  private static func open(_ database: any Database, _ files: KeyFiles, _ clock: @escaping () -> Timestamp)
    throws -> (store: Store, slot: KeyFiles.Slot)
  {
    var cause = "\(files.path(.current)) is not the key of this database"
    for slot in [KeyFiles.Slot.next, .current] {
      var ring: KeyRing?
      do { ring = try KeyRing(slot, in: files) } catch { if slot == .current { cause = "\(error)" } }
      if let key = ring?.present, let store = try SealedStore(database).open(with: key, clock: clock) {
        return (store, slot)
      }
      if slot == .current, try ring?.key(of: database) != nil {
        throw KeyUnavailable(
          description:
            "this database is from before a rotation of \(files.path(.current)). If you have restored a "
            + "backup, run: biod-server adopt-backup", isBackup: true)
      }
    }
    throw KeyUnavailable(
      description:
        "\(cause). Copy master.key from the instance that made or last rotated it, or from the backup.")
  }
}

extension Owner {
  /// Owns what belongs to no account. An account's id is a UUID, so the two never meet.
  static let server = Owner(name: "server", uid: nil)

  init(account: String) { self.init(name: account, uid: nil) }
}
