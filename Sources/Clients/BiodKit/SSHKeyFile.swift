import BiodPosix
import BiodSSH
import FoundationEssentials

/// OpenSSH's Ed25519 private key, for ``Biod/importKey(_:passphrase:named:policy:reuseSeconds:)``.
///
/// Anything else is refused as ``Refusal/Kind/unsuitable``, with a sentence that says what it is.
public struct SSHKeyFile: Sendable {
  private let key: SSHPrivateKey

  /// Reads a file of up to 64 KiB, and leaves it as it is.
  public init(path: String) throws(Refusal) { key = try SSHPrivateKey(text: readSSHFile(path)) }

  public init(contents: Data) throws(Refusal) { key = try SSHPrivateKey(text: Array(contents)) }

  public var needsPassphrase: Bool { key.seed == nil }

  /// ssh-keygen takes the passphrase off a copy that is only in memory. It blocks meanwhile.
  package func seed(passphrase: String?) throws -> [UInt8] {
    if let seed = key.seed { return seed }
    guard let passphrase else { throw Refusal(.passwordRequired, "The key's passphrase is needed.") }
    let copy = try Descriptor.inMemory(holding: key.text)
    let complaint = try sshKeygen(["-p", "-N", ""], on: copy, input: passphrase + "\n")
    if complaint?.firstRange(of: "incorrect passphrase") != nil {
      throw Refusal(.wrongPassword, "That is not the key's passphrase.")
    }
    try copy.rewind()
    guard complaint == nil, let seed = try SSHPrivateKey(text: copy.readAll(limit: sshFileLimit)).seed else {
      throw Refusal(.unsuitable, "ssh-keygen cannot open the key. It says: \(complaint?.printable ?? "")")
    }
    return seed
  }
}
