import BiodEventLoop
import BiodPosix
import BiodProtocol
import BiodSodium
import BiodTextFormats
import BiodZxcvbn

/// What a backup's key comes from, through Argon2id.
///
/// That runs in a process of its own. While the kernel maps its 256 MiB, any other thread that needs memory must
/// wait, so in the daemon it would hold up a login.
struct Passphrase {
  fileprivate static let limit = 1024

  private let text: String

  private init(_ text: String) throws {
    guard (1...Self.limit).contains(text.utf8.count) else {
      throw Refusal(.invalidInput, "A backup's passphrase is 1 to 1024 bytes long. Nothing was changed.")
    }
    self.text = text
  }

  init(new text: String) async throws {
    try self.init(text.withoutByteOrderMark)
    let isGuessable = try await onOwnThread { [text = self.text] in
      PasswordStrength(of: text.compatiblyComposed, knownWords: ["biod", "backup"]).isGuessable
    }
    guard !isGuessable else {
      throw Refusal(
        .weakPasscode,
        "That passphrase is too easy to guess, so nothing was saved. Use four or more unrelated words, or this "
          + "random one: \(SaveBackup.randomPassphrase())")
    }
  }

  /// What an existing backup may be under. A byte order mark is part of the passphrase of some older ones.
  static func candidates(for text: String) throws -> [Passphrase] {
    let clean = text.withoutByteOrderMark
    return try (Name(clean) == Name(text) ? [text] : [clean, text]).map { try Passphrase($0) }
  }

  /// For opening if `header` is given, and else for sealing.
  @Loop func secretStream(salt: [UInt8], header: [UInt8]?) async throws -> SecretStream {
    let child = try ChildProcess(["/proc/self/exe", "--hash-passphrase"], input: salt + text.utf8)
    let status = try await child.status()
    var key = child.output(limit: 64)
    guard let stream = SecretStream(taking: &key, header: header), status == 0 else {
      throw SlowHash.NoMemory()
    }
    return stream
  }
}

extension Backup {
  /// Reads the salt and then the passphrase, and writes the key.
  package static func hashPassphrase() throws {
    let input = try Descriptor.input.readAll(limit: SlowHash.saltSize + Passphrase.limit)
    let salt = Array(input.prefix(SlowHash.saltSize))
    guard salt.count == SlowHash.saltSize else { throw Refusal(.invalidInput, "The salt is missing.") }
    // It is the same passphrase however a keyboard composes its accents.
    let passphrase = String(decoding: input.dropFirst(salt.count), as: UTF8.self).compatiblyComposed
    try Descriptor.output.write(SlowHash.key(from: passphrase, salt: salt, cost: .moderate))
  }
}
