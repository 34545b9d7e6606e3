import BiodBase64
import BiodReports
import BiodSodium

/// A user's certificate for an Ed25519 key (OpenSSH's PROTOCOL.certkeys). Its signature is not checked here.
package struct SSHCertificate: Sendable {
  package static let sizeLimit: Int = 8 << 10
  package static let damaged: Refusal = Refusal(.unsuitable, "The certificate is damaged. Get another copy.")

  private static let suffix = "-cert-v01@openssh.com"
  private static let type = PublicKey.sshType + suffix
  private static let forUser = 1

  package let blob: [UInt8]
  package let publicKey: PublicKey
  /// In seconds since 1970. Nil if it never does.
  package let expires: Int?

  /// As in a `-cert.pub` file.
  package var line: String { Self.type + " " + Base64.standard.encode(blob) }

  /// Takes a type, base64, and perhaps a comment.
  package init(line: [UInt8]) throws(Refusal) {
    let words = line.split(maxSplits: 2) { $0 <= UInt8(ascii: " ") }
    guard words.count >= 2, words[0].suffix(Self.suffix.utf8.count).elementsEqual(Self.suffix.utf8) else {
      throw Refusal(.unsuitable, "That is not an OpenSSH certificate. Name the file that ends in -cert.pub.")
    }
    guard let blob = Base64.standard.decode(words[1]) else { throw Self.damaged }
    try self.init(blob: blob)
  }

  package init(blob: [UInt8]) throws(Refusal) {
    guard blob.count <= Self.sizeLimit else {
      throw Refusal(
        .unsuitable, "A certificate may be \(Self.sizeLimit >> 10) KiB at most. Get a shorter one.")
    }
    var reader = SSHReader(blob)
    guard let type = reader.label() else { throw Self.damaged }
    guard type == Self.type else {
      throw Refusal(.unsuitable, "The certificate is for another key, of type \(type). biod's are Ed25519.")
    }
    // Passed over: a nonce; a serial number; the id, principals and start; and options, extensions, a reserved
    // field, the authority's key and its signature.
    guard reader.skip(strings: 1), let publicKey = reader.string().flatMap(PublicKey.init(bytes:)),
      reader.uint64() != nil, let holder = reader.uint32(),
      reader.skip(strings: 2), reader.uint64() != nil, let end = reader.uint64(),
      reader.skip(strings: 5), reader.isAtEnd
    else { throw Self.damaged }
    guard holder == Self.forUser else {
      throw Refusal(.unsuitable, "That is a host's certificate. Have the key signed again, without -h.")
    }
    self.blob = blob
    self.publicKey = publicKey
    expires = UInt32(exactly: end).map(Int.init)
  }
}
