import BiodAuthCore
import BiodSQL
import BiodSodium

/// What a server's `master.key` holds: the present key, and then the earlier ones, newest first, so that the file
/// also restores a backup from before a rotation.
///
/// A server uses only the first. If it followed a database back to an earlier key, whoever had that key and could
/// write to the database could forge all of it. `Storage` says when such a database is taken for a backup.
struct KeyRing {
  /// `KeyFiles` reads no more.
  private static let limit = 512

  private let keys: [MasterKey]

  /// A file of any other length holds none.
  init(_ slot: KeyFiles.Slot, in files: KeyFiles) throws {
    var bytes = try files.read(slot)
    defer { wipe(&bytes) }
    let size = bytes.count.isMultiple(of: MasterKey.size) ? bytes.count : 0
    keys = stride(from: 0, to: size, by: MasterKey.size).compactMap { start in
      var one = Array(bytes[start..<start + MasterKey.size])
      return MasterKey(taking: &one)
    }
  }

  var present: MasterKey? { keys.first }

  /// The one that `database` is under, present or earlier.
  func key(of database: any Database) throws -> MasterKey? {
    try keys.first(where: SealedStore(database).isSealed)
  }

  /// Writes a file with `key` as the present one, and the others of `files` after it.
  static func write(_ key: MasterKey, before files: KeyFiles, to target: KeyFiles, _ slot: KeyFiles.Slot)
    throws
  {
    let others = try files.has(.current) ? KeyRing(.current, in: files).keys : []
    let keys = ([key] + others.filter { $0.id != key.id }).prefix(limit)
    var bytes: [UInt8] = []
    defer { wipe(&bytes) }
    bytes.reserveCapacity(keys.count * MasterKey.size)  // So that it leaves no copy behind.
    for key in keys { key.withBytes { bytes += $0 } }
    try target.write(bytes, to: slot)
  }
}
