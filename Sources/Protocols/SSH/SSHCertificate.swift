import BiodBase64
import BiodReports

/// A user's certificate for a key (OpenSSH's PROTOCOL.certkeys). Its signature is not checked here.
package struct SSHCertificate: Sendable {
  package static let sizeLimit: Int = 8 << 10
  package static let damaged: Refusal = Refusal(
    .unsuitable, Phrase("The certificate is damaged. Get another copy."))

  private static let suffix = "-cert-v01@openssh.com"
  private static let forUser = 1

  package let blob: [UInt8]
  package let publicKey: SSHPublicKey
  /// The fingerprint of the key that signed it, as `ssh-keygen -L` shows it.
  package let authority: String
  /// In seconds since 1970. Nil if it never does.
  package let expires: Int?

  /// As in a `-cert.pub` file.
  package var line: String { publicKey.type.rawValue + Self.suffix + " " + Base64.standard.encode(blob) }

  /// The first certificate in a file. Like OpenSSH, this passes over comments and lines that it cannot read.
  package init(text: [UInt8]) throws(Refusal) {
    var firstFault: Refusal?
    for line in text.split(separator: UInt8(ascii: "\n")) {
      let words = line.split(maxSplits: 2) { $0 <= UInt8(ascii: " ") }
      guard words.count >= 2, words[0].first != UInt8(ascii: "#"),
        words[0].suffix(Self.suffix.utf8.count).elementsEqual(Self.suffix.utf8)
      else { continue }
      do {
        self = try SSHCertificate(blob: Base64.standard.decode(words[1]) ?? [])
        return
      } catch { firstFault = firstFault ?? error }
    }
    throw firstFault
      ?? Refusal(
        .unsuitable, Phrase("That is not an OpenSSH certificate. Name the file that ends in -cert.pub."))
  }

  /// Reads blobs that follow one another, with nothing between them.
  package static func list(_ blobs: [UInt8]) throws(Refusal) -> [SSHCertificate] {
    var (reader, found) = (SSHReader(blobs), [SSHCertificate]())
    while !reader.isAtEnd { found.append(try SSHCertificate(from: &reader)) }
    return found
  }

  private init(blob: [UInt8]) throws(Refusal) {
    guard blob.count <= Self.sizeLimit else {
      throw Refusal(
        .unsuitable, "A certificate may be \(Self.sizeLimit >> 10) KiB at most. Get a shorter one.")
    }
    var reader = SSHReader(blob)
    try self.init(from: &reader)
    guard reader.isAtEnd else { throw Self.damaged }
  }

  private init(from reader: inout SSHReader) throws(Refusal) {
    let start = reader.rest
    guard let type = reader.label() else { throw Self.damaged }
    guard type.hasSuffix(Self.suffix),
      let keyType = SSHPublicKey.KeyType(rawValue: String(type.dropLast(Self.suffix.count)))
    else { throw Refusal(.unsuitable, "The certificate is for another key, of type \(type).") }
    // Passed over: a nonce; a serial number; the id, principals and start; and options, extensions, a reserved
    // field and the signature.
    guard reader.skip(strings: 1), let publicKey = SSHPublicKey(keyType, from: &reader),
      reader.uint64() != nil, let holder = reader.uint32(),
      reader.skip(strings: 2), reader.uint64() != nil, let end = reader.uint64(),
      reader.skip(strings: 3), let signer = reader.string(), reader.skip(strings: 1)
    else { throw Self.damaged }
    guard holder == Self.forUser else {
      throw Refusal(.unsuitable, "That is a host's certificate. Have the key signed again, without -h.")
    }
    blob = Array(start.dropLast(reader.rest.count))
    authority = sshFingerprint(of: signer)
    self.publicKey = publicKey
    expires = UInt32(exactly: end).map(Int.init)
  }
}
