import BiodBase64
import BiodReports

/// A private key's file: in OpenSSH's format (its PROTOCOL.key), in PEM, or in PKCS #8.
package struct SSHPrivateKey: Sendable {
  private static let ownLabel = "OPENSSH PRIVATE KEY"
  private static let labels = [
    ownLabel, "RSA PRIVATE KEY", "EC PRIVATE KEY", "PRIVATE KEY", "ENCRYPTED PRIVATE KEY",
  ]
  private static let magic = Array("openssh-key-v1\0".utf8)
  /// An Ed25519 key in PKCS #8 is this and its seed (RFC 8410). ssh-keygen reads that only from version 9.6.
  private static let ed25519Start: [UInt8] = [48, 46, 2, 1, 0, 48, 5, 6, 3, 43, 101, 112, 4, 34, 4, 32]
  private static let damaged = Refusal(
    .unsuitable, Phrase("The key file is damaged or cut short. Use another copy."))

  /// Nil if ssh-keygen must first decrypt or convert the file.
  package let pair: SSHKeyPair?
  package let needsPassphrase: Bool
  /// The file as OpenSSH reads it, and so with no CRLF or indentation.
  package let text: [UInt8]

  package init(text: [UInt8]) throws(Refusal) {
    let lines = text.filter { $0 < 0x80 }.split { $0 == UInt8(ascii: "\n") || $0 == UInt8(ascii: "\r") }
    let ascii = lines.map { String(decoding: $0.drop { $0 <= UInt8(ascii: " ") }, as: UTF8.self) }
    // The headers of an encrypted PEM file have hyphens of their own.
    let isHeader = { (line: String) in line.hasPrefix("Proc-Type:") || line.hasPrefix("DEK-Info:") }
    let headers = ascii.filter(isHeader)
    let pieces = ascii.filter { !isHeader($0) }.joined(separator: "\n").split(separator: "-")
    guard let label = Self.labels.first(where: { pieces.contains("BEGIN \($0)") }),
      let start = pieces.firstIndex(of: "BEGIN \(label)")
    else { throw Refusal(.unsuitable, Self.fault(ofOther: ascii.first ?? "")) }
    guard pieces.dropFirst(start + 2).first == "END \(label)",
      case let encoded = pieces[start + 1].utf8.filter({ $0 > UInt8(ascii: " ") }),
      let blob = Base64.standard.decode(encoded[...])
    else { throw Self.damaged }
    let body = stride(from: 0, to: encoded.count, by: 64).map {
      String(decoding: encoded[$0...].prefix(64), as: UTF8.self)
    }
    let clean =
      ["-----BEGIN \(label)-----"] + headers + (headers.isEmpty ? [] : [""]) + body + [
        "-----END \(label)-----\n"
      ]
    self.text = Array(clean.joined(separator: "\n").utf8)
    if label == Self.ownLabel {
      pair = try Self.pair(in: blob)
      needsPassphrase = pair == nil
    } else {
      pair =
        blob.starts(with: Self.ed25519Start) ? SSHKeyPair(seed: Array(blob[Self.ed25519Start.count...])) : nil
      needsPassphrase = !headers.isEmpty || label.hasPrefix("ENCRYPTED")
    }
  }

  /// Nil if it is under a passphrase.
  private static func pair(in blob: [UInt8]) throws(Refusal) -> SSHKeyPair? {
    var file = SSHReader(blob)
    guard file.bytes(magic.count) == magic, let cipher = file.label(), file.skip(strings: 2),
      file.uint32() == 1, let publicBlob = file.string(), let privatePart = file.string()
    else { throw damaged }
    guard let publicKey = SSHPublicKey(blob: publicBlob) else {
      var reader = SSHReader(publicBlob)
      guard let type = reader.label(), SSHPublicKey.KeyType(rawValue: type) == nil else { throw damaged }
      let names = ["sk-": "a security key's", "ssh-dss": "DSA"]
      throw Refusal(
        .unsuitable,
        fault(ofType: names.first { type.hasPrefix($0.key) }.map { "\($0.value) (\(type))" } ?? type))
    }
    guard cipher == "none" else { return nil }
    var part = SSHReader(privatePart)
    // Two check numbers come first.
    guard part.bytes(8) != nil, let pair = SSHKeyPair(from: &part), pair.publicKey == publicKey else {
      throw damaged
    }
    return pair
  }

  private static func fault(ofOther firstLine: String) -> Phrase {
    if firstLine.hasPrefix("-----BEGIN DSA") { return fault(ofType: "DSA") }
    if firstLine.hasPrefix("PuTTY-") {
      return Phrase(
        "That key is in PuTTY's format. Convert it with: \("puttygen FILE -O private-openssh-new -o NEW")")
    }
    return ["ssh-", "ecdsa-", "sk-", "age1", "-----BEGIN PUBLIC"].contains(where: firstLine.hasPrefix)
      ? Phrase("That is a public key. Name the private one, whose file has no .pub.")
      : Phrase("That is not a private key. Name a file such as ~/.ssh/id_ed25519.")
  }

  private static func fault(ofType type: String) -> Phrase {
    Phrase("The key's type is \(type), and biod holds Ed25519, RSA and ECDSA keys.")
      .advising("Make one with: biodctl key create NAME --for ssh")
  }
}
