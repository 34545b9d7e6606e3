import AuthCore
import Posix
import SQLite
import Sodium

/// The master key is not to be had, or is not this database's.
package struct KeyUnavailable: Error, CustomStringConvertible {
  package let description: String
}

/// A database connection, and the sealed store on it. For one thread at a time.
final class Connection {
  let database: any Database
  private(set) var store: Store
  /// Keys every digest. It is sealed in the store, so digests outlast a rotation of the master key.
  let indexKey: [UInt8]
  private let files: KeyFiles
  private let clock: () -> Timestamp

  /// An empty database gets a master key, unless the folder has one.
  init(_ database: any Database, files: KeyFiles, clock: @escaping () -> Timestamp) throws {
    (self.database, self.files, self.clock) = (database, files, clock)
    if try SealedStore(database).isEmpty() {
      try database.transaction(durable: true) {
        guard try SealedStore(database).isEmpty() else { return }
        if !files.has(.current) { try MasterKey().withBytes { try files.write($0, to: .current) } }
        try Self.open(database, files, clock).store.vault.put(
          randomBytes(32), for: .server, kind: "index", name: "key")
      }
    }
    store = try Self.open(database, files, clock).store
    guard let key = try? store.vault.content(of: .server, kind: "index", name: "key") else {
      throw DatabaseError("\(database.name) has lost its index key. Restore it from a backup.")
    }
    indexKey = key
  }

  /// Follows a rotation that another process has made. What a stale key cannot open is not tampering, and
  /// what it sealed would be lost.
  func renewKey() throws {
    if try !SealedStore(database).isSealed(under: store.key) {
      store = try Self.open(database, files, clock).store
    }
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

  /// Hold the folder's lock.
  func rotateKey() throws {
    try settleKeyFiles()
    try renewKey()
    let sealed = SealedStore(database)
    if database is SQLiteDatabase { try sealed.requireSoundIndex() }
    let key = MasterKey()
    try key.withBytes { try files.write($0, to: .next) }
    try store.rotate(to: key) {
      // The folder's lock does not reach an instance on another machine.
      guard try sealed.isSealed(under: store.key) else {
        throw KeyUnavailable(
          description: "another instance has just rotated the key; copy its master.key here")
      }
      try store.audit.record(.masterKeyRotated, user: "", detail: "")
    } working: {
    }
    try files.promoteNext()
  }

  /// `next` comes first, so that a rotation which promotes it meanwhile is not missed.
  private static func open(_ database: any Database, _ files: KeyFiles, _ clock: @escaping () -> Timestamp)
    throws
    -> (store: Store, slot: KeyFiles.Slot)
  {
    var cause = "\(files.path(.current)) is not the key of this database"
    for slot in [KeyFiles.Slot.next, .current] {
      var bytes: [UInt8] = []
      do { bytes = try files.read(slot) } catch { if slot == .current { cause = "\(error)" } }
      if let key = MasterKey(taking: &bytes),
        let store = try SealedStore(database).open(with: key, clock: clock)
      {
        return (store, slot)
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
}
