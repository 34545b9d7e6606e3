import BiodBase64
import BiodPosix
import BiodSSH
import FoundationEssentials

/// An Ed25519, RSA or ECDSA private key, in OpenSSH's format, PEM or PKCS #8, for
/// ``Biod/importKey(_:passphrase:named:policy:reuseSeconds:)``.
///
/// Anything else is refused as ``Refusal/Kind/unsuitable``, with a sentence that says what it is.
public struct SSHKeyFile: Sendable {
  private let key: SSHPrivateKey

  /// Reads a file of up to 64 KiB, and leaves it as it is.
  public init(path: String) throws(Refusal) { key = try SSHPrivateKey(text: readSSHFile(path)) }

  public init(contents: Data) throws(Refusal) { key = try SSHPrivateKey(text: Array(contents)) }

  public var needsPassphrase: Bool { key.needsPassphrase }

  /// The key as `ImportKey` takes it. ssh-keygen decrypts and converts a copy that is only in memory, and this blocks
  /// meanwhile.
  package func sshKey(passphrase: String?) throws -> String {
    if let pair = key.pair { return Base64.standard.encode(pair.blob) }
    guard passphrase != nil || !needsPassphrase else {
      throw Refusal(.passwordRequired, Phrase("The key's passphrase is needed."))
    }
    let copy = try Descriptor.inMemory(holding: key.text)
    let complaint = try sshKeygen(["-p", "-N", ""], on: copy, input: (passphrase ?? "") + "\n")
    if complaint?.firstRange(of: "incorrect passphrase") != nil {
      throw Refusal(.wrongPassword, Phrase("That is not the key's passphrase."))
    }
    try copy.rewind()
    guard complaint == nil, let pair = try SSHPrivateKey(text: copy.readAll(limit: sshFileLimit)).pair else {
      throw Refusal(.unsuitable, "ssh-keygen cannot open the key. It says: \(complaint?.printable ?? "")")
    }
    return Base64.standard.encode(pair.blob)
  }
}
