import BiodBase64
import BiodReports
import BiodSodium

/// An Ed25519 private key in OpenSSH's file format (its PROTOCOL.key).
package struct SSHPrivateKey: Sendable {
  private static let label = "OPENSSH PRIVATE KEY"
  private static let magic = Array("openssh-key-v1\0".utf8)
  private static let damaged = Refusal(.unsuitable, "The key file is damaged or cut short. Use another copy.")

  /// The 32 bytes that RFC 8032 calls the private key. Nil if they are under a passphrase.
  package let seed: [UInt8]?
  private let blob: [UInt8]

  /// The file as ssh-keygen would write it. OpenSSH itself reads no other, such as one with CRLF.
  package var text: [UInt8] {
    Array(
      "-----BEGIN \(Self.label)-----\n\(Base64.standard.encode(blob))\n-----END \(Self.label)-----\n".utf8)
  }

  package init(text: [UInt8]) throws(Refusal) {
    blob = try Self.unwrap(text)
    var file = SSHReader(blob)
    guard file.bytes(Self.magic.count) == Self.magic, let cipher = file.label(), file.skip(strings: 2),
      file.uint32() == 1, let publicBlob = file.string(), let privatePart = file.string()
    else { throw Self.damaged }
    guard let publicKey = PublicKey(sshBlob: publicBlob) else {
      var reader = SSHReader(publicBlob)
      guard let type = reader.label(), type != PublicKey.sshType else { throw Self.damaged }
      let names = ["sk-": "a security key's", "ssh-rsa": "RSA", "ssh-dss": "DSA", "ecdsa-": "ECDSA"]
      throw Self.refusal(
        ofType: names.first { type.hasPrefix($0.key) }.map { "\($0.value) (\(type))" } ?? type)
    }
    seed = cipher == "none" ? try Self.seed(in: privatePart, of: publicKey) : nil
  }

  /// After two check numbers come the type, the public key, and the seed joined to the public key.
  private static func seed(in part: [UInt8], of publicKey: PublicKey) throws(Refusal) -> [UInt8] {
    var part = SSHReader(part)
    guard part.bytes(8) != nil, part.skip(strings: 2), let seed = part.string()?.dropLast(PublicKey.size),
      SigningKey(seed: Array(seed))?.publicKey == publicKey
    else { throw damaged }
    return Array(seed)
  }

  /// The base64 between the BEGIN and END lines, decoded.
  private static func unwrap(_ text: [UInt8]) throws(Refusal) -> [UInt8] {
    let ascii = String(decoding: text.filter { $0 < 0x80 }, as: UTF8.self)
    let pieces = ascii.split(separator: "-", omittingEmptySubsequences: true)
    guard let start = pieces.firstIndex(of: "BEGIN \(label)") else {
      let oldTypes = [
        "BEGIN RSA PRIVATE KEY": "RSA", "BEGIN DSA PRIVATE KEY": "DSA", "BEGIN EC PRIVATE KEY": "ECDSA",
      ]
      if let type = pieces.lazy.compactMap({ oldTypes[String($0)] }).first { throw refusal(ofType: type) }
      throw Refusal(.unsuitable, fault(ofOther: ascii, pieces))
    }
    guard pieces.dropFirst(start + 2).first == "END \(label)",
      let blob = Base64.standard.decode(pieces[start + 1].utf8.filter { $0 > UInt8(ascii: " ") }[...])
    else { throw damaged }
    return blob
  }

  private static func fault(ofOther text: String, _ pieces: [Substring]) -> String {
    if pieces.contains("BEGIN PRIVATE KEY") || pieces.contains("BEGIN ENCRYPTED PRIVATE KEY") {
      return "That key is in the format PKCS#8. biod takes only Ed25519 keys in OpenSSH's format."
    }
    if text.hasPrefix("PuTTY-") {
      return "That key is in PuTTY's format. Convert it with: puttygen FILE -O private-openssh-new -o NEW"
    }
    return ["ssh-", "ecdsa-", "sk-"].contains(where: text.hasPrefix)
      ? "That is a public key. Name the private one, whose file has no .pub."
      : "That is not an OpenSSH private key. Name a file such as ~/.ssh/id_ed25519."
  }

  private static func refusal(ofType type: String) -> Refusal {
    Refusal(
      .unsuitable,
      "The key's type is \(type), and biod holds only plain Ed25519 keys. Make one with: biodctl key create NAME --for ssh"
    )
  }
}
