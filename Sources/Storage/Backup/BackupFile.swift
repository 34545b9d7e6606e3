import BiodAuthCore
import BiodEventLoop
import BiodPosix
import BiodProtocol
import BiodSodium
import FoundationEssentials

// A backup is the line "biod backup 1", Argon2id's salt, and a secretstream: its header, and then messages,
// each after its length in four bytes, big-endian. They are the master key, the manifest in JSON, the database in
// pieces, and an empty last one.
//
// Reading and writing block, so they are done on other threads, one call at a time.

private let version = 1
private let messageLimit = 16 << 20

struct BackupManifest: Codable, Sendable {
  /// Of the database, in bytes.
  let size: Int
  /// The owners whose accounts were still theirs. The rest are past ones, which nobody inherits.
  let currentOwners: [Owner]
}

final class BackupWriter: @unchecked Sendable {
  private let file: Descriptor
  private let salt = randomBytes(SlowHash.saltSize)
  private let stream: SecretStream

  @Loop init(to file: Descriptor, passphrase: Passphrase) async throws {
    self.file = file
    stream = try await passphrase.secretStream(salt: salt, header: nil)
  }

  /// Call this first.
  func write(key: MasterKey, manifest: BackupManifest) throws {
    try write(raw: Array("\(SaveBackup.heading)\(version)\n".utf8) + salt + stream.header)
    try key.withBytes { try write($0) }
    try write(Array(JSONEncoder().encode(manifest)))
  }

  /// An empty message is the last.
  func write(_ message: [UInt8]) throws {
    let box = stream.seal(message, isLast: message.isEmpty)
    try write(raw: [UInt8](uint32: box.count) + box)
  }

  private func write(raw bytes: [UInt8]) throws {
    do { try file.write(bytes) } catch {
      throw Refusal(.permissionDenied, "The backup was not saved: \(error). Choose another place for it.")
    }
  }
}

final class BackupReader: @unchecked Sendable {
  private static let cut = Refusal(
    .tampered, "The backup is cut short, or damaged. Nothing was changed. Use another copy.")
  private static let changed = Refusal(
    .tampered, "The backup was changed or damaged. Nothing was changed here. Use another copy.")

  private let file: Descriptor
  private let salt: [UInt8]
  private let header: [UInt8]
  private var stream: SecretStream?

  /// Fails unless the file starts as a backup that this version can read.
  static func open(_ file: Descriptor) async throws -> BackupReader {
    try await onOwnThread { try BackupReader(from: file) }
  }

  private init(from file: Descriptor) throws {
    self.file = file
    let heading = Array(SaveBackup.heading.utf8)
    guard try file.read(exactly: heading.count) == heading, let line = try? file.readLine(limit: 9),
      let number = Int(line), number >= version
    else {
      throw Refusal(
        .tampered,
        "That is not a biod backup, or its start is damaged. Name the file that biodctl backup wrote.")
    }
    guard number == version else {
      throw Refusal(
        .permissionDenied,
        "The backup has format \(number), from a later version of biod. Nothing was changed. Install that version."
      )
    }
    salt = try file.read(exactly: SlowHash.saltSize)
    header = try file.read(exactly: SecretStream.headerSize)
  }

  /// Call this first, and then `manifest`, and then `next` until it gives nil.
  @Loop func key(passphrase: String) async throws -> MasterKey {
    guard header.count == SecretStream.headerSize else { throw Self.cut }
    let box = try await onOwnThread { try self.nextBox() }
    for candidate in try Passphrase.candidates(for: passphrase) {
      stream = try await candidate.secretStream(salt: salt, header: header)
      if var bytes = stream?.open(box)?.plain, let key = MasterKey(taking: &bytes) { return key }
    }
    throw Refusal(
      .wrongPassword,
      "The passphrase is wrong, or the start of the backup is damaged. Nothing was changed. Try again.")
  }

  func manifest() throws -> BackupManifest {
    try JSONDecoder().decode(BackupManifest.self, from: Data(next() ?? []))
  }

  /// Nil at the true end, after which the file must hold nothing.
  func next() throws -> [UInt8]? {
    guard let (plain, isLast) = try stream?.open(nextBox()) else { throw Self.changed }
    guard isLast else { return plain }
    guard try file.read(upTo: 1).isEmpty else { throw Self.changed }
    return nil
  }

  private func nextBox() throws -> [UInt8] {
    let length = try file.read(exactly: 4)
    let count = Int(UInt32(startOf: length[...]))
    guard count <= messageLimit else { throw Self.changed }
    let box = try file.read(exactly: count)
    guard length.count == 4, box.count == count else { throw Self.cut }
    return box
  }
}
