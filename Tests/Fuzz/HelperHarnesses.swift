import BiodAgeKeys
import BiodAgeStanzas
import BiodPosix
import BiodSSH
import BiodSecretFormats

private func bytes(_ texts: String...) -> [[UInt8]] { texts.map { Array($0.utf8) } }

struct EnvFileHarness: Harness {
  func seeds() -> [[UInt8]] { bytes("# a\r\nexport A = b # c\nB='d'\nC=\"e\\n\nf\"\nD=biod:g") }

  func test(_ input: [UInt8]) throws {
    guard let file = try? EnvFile(input, named: "") else { return }
    try require(!file.assignments.contains { $0.value.contains(0) }, "no value holds a NUL")
    try require(file.replacingValues { _ in nil } == input, "with nothing replaced, the file is as it was")
    let moved = try EnvFile(file.replacingValues(with: \.variable), named: "")
    try require(
      moved.assignments.map(\.secret) == file.assignments.map(\.variable), "no value is left behind")
  }
}

/// Each input is what git sends, and then a stored value.
struct GitHarness: Harness {
  func seeds() -> [[UInt8]] {
    bytes("protocol=https\nhost=a.example\npath=b\nusername=c#\npassword=d\noauth_refresh_token=e\n\n")
  }

  func test(_ input: [UInt8]) throws {
    if let name = (try? GitCredential(from: LineReader(input)))?.name {
      try require(SecretName(name.text, tool: "git") == name, "a name has one meaning")
    }
    guard let answer = try? GitCredential.answer(input, of: []) else { return }
    let keys = answer.split(separator: UInt8(ascii: "\n")).map {
      Array($0.prefix { $0 != UInt8(ascii: "=") })
    }
    try require(
      keys.dropFirst(2).allSatisfy(bytes("password_expiry_utc", "oauth_refresh_token").contains),
      "a value gives git no other order")
  }
}

struct AssuanHarness: Harness {
  func seeds() -> [[UInt8]] { bytes("OPTION --owner=1/2 host", "D 50%25", "SETDESC a%0Ab\r") }

  func test(_ input: [UInt8]) throws {
    let line = AssuanLine(bytes: input)
    try require(
      line.argument.count <= input.count && line.option?.name.utf8.contains(0x3d) != true, "a line is split")
    let data = AssuanLine.data(input)
    try require(
      !data.contains { $0.bytes.contains(0x0a) || $0.bytes.count >= AssuanLine.sizeLimit }, "data fits")
    try require(data.flatMap(\.argument) == input, "data survives")
  }
}

struct StanzaHarness: Harness {
  private let key: AgeKey

  init() throws { key = try require(AgeKey(scalar: Array(1...32)), "any 32 bytes are a key") }

  func seeds() -> [[UInt8]] {
    let share = String(repeating: "A", count: 42)
    return bytes("-> X25519 B\(share)\nC\(share)\n", "-> add-identity \(key.recipient.identity)\n\n")
  }

  func test(_ input: [UInt8]) throws {
    guard let stanza = try? Stanza(from: LineReader(input)) else { return }
    try require((input + [0x0a]).starts(with: stanza.bytes), "a stanza has one spelling")
    if let text = stanza.arguments.first, let recipient = AgeRecipient(identity: text) {
      try require(recipient.identity == text.uppercased(), "an identity has one spelling")
    }
    let opened = try? X25519Stanza(arguments: stanza.arguments, body: stanza.body)?.fileKey(for: key)
    try require(opened == nil, "no stanza is forged")
  }
}

/// Each input is a file for `key import`, and then a key as the daemon gets it.
struct KeyFileHarness: Harness {
  func seeds() -> [[UInt8]] {
    let rsa: [[UInt8]] = [
      Array("ssh-rsa".utf8), Array(repeating: 0x7f, count: 129), [1, 0, 1], [3], [5], [7], [11],
    ]
    return [rsa.flatMap(SSHWriter.string)]
      + bytes(
        "-----BEGIN PRIVATE KEY-----\nMC4CAQAwBQYDK2VwBCIEI\(String(repeating: "A", count: 43))\n-----END PRIVATE KEY-----",
        "-----BEGIN EC PRIVATE KEY-----\nProc-Type: 4,ENCRYPTED\nDEK-Info: A-B,00\n\nAAAA\n-----END EC PRIVATE KEY-----",
        "-----BEGIN OPENSSH PRIVATE KEY-----\nb3BlbnNzaC1rZXktdjEA\n-----END OPENSSH PRIVATE KEY-----",
        "# note\nAGE-SECRET-KEY-1QQQQQQ\n")
  }

  func test(_ input: [UInt8]) throws {
    _ = try? AgeKey(file: input)
    if let file = try? SSHPrivateKey(text: input) {
      try require(
        SSHPrivateKey(text: file.text).pair?.blob == file.pair?.blob, "the clean file has the same key")
    }
    guard let pair = SSHKeyPair(blob: input) else { return }
    try require(
      pair.blob == input && SSHPublicKey(blob: pair.publicKey.blob) == pair.publicKey, "a key is read whole")
  }
}
