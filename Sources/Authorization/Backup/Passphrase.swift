import BiodEventLoop
import BiodPosix
import BiodProtocol
import BiodSodium

// A backup's key comes from Argon2id, which runs in a process of its own. While the kernel maps its 256 MiB, any
// other thread that needs memory must wait, so in the daemon it would hold up a login.

private let passphraseLimit = 1024

/// For opening if `header` is given, and else for sealing.
@Loop func secretStream(passphrase: String, salt: [UInt8], header: [UInt8]?) async throws -> SecretStream {
  guard (1...passphraseLimit).contains(passphrase.utf8.count) else {
    throw Refusal(.invalidInput, "A backup's passphrase is 1 to 1024 bytes long. Nothing was changed.")
  }
  let child = try ChildProcess(["/proc/self/exe", "--hash-passphrase"], input: salt + passphrase.utf8)
  let status = try await child.status()
  var key = child.output(limit: 64)
  guard let stream = SecretStream(taking: &key, header: header), status == 0 else {
    throw SlowHash.NoMemory()
  }
  return stream
}

extension Authority {
  /// What `biod --hash-passphrase` does. It reads the salt and then the passphrase, and writes the key.
  package nonisolated static func hashPassphrase() throws {
    let input = try Descriptor.input.readAll(limit: SlowHash.saltSize + passphraseLimit)
    let salt = Array(input.prefix(SlowHash.saltSize))
    guard salt.count == SlowHash.saltSize else { throw Refusal(.invalidInput, "The salt is missing.") }
    // It is the same passphrase however a keyboard composes its accents.
    let passphrase = String(decoding: input.dropFirst(salt.count), as: UTF8.self).compatiblyComposed
    try Descriptor.output.write(SlowHash.key(from: passphrase, salt: salt, cost: .moderate))
  }
}
