import BiodBase64
import BiodSodium

// An Ed25519 key and its signatures, as the SSH protocol carries them (RFC 8709).
extension PublicKey {
  static let sshType: String = "ssh-ed25519"
  private static let sshPrefix = SSHWriter.string(sshType)

  /// Nil for a key of another type, and for a certificate.
  package init?(sshBlob: [UInt8]) {
    var reader = SSHReader(sshBlob)
    guard reader.bytes(Self.sshPrefix.count) == Self.sshPrefix, let key = reader.string(), reader.isAtEnd
    else {
      return nil
    }
    self.init(bytes: key)
  }

  package var sshBlob: [UInt8] { Self.sshPrefix + SSHWriter.string(bytes) }

  /// A line for `authorized_keys`.
  package var ssh: String { Self.sshType + " " + Base64.standard.encode(sshBlob) }

  package static func sshBlob(ofSignature signature: [UInt8]) -> [UInt8] {
    sshPrefix + SSHWriter.string(signature)
  }
}

/// The fingerprint of a public key of any type, as `ssh-keygen -l` shows it.
package func sshFingerprint(of blob: [UInt8]) -> String { "SHA256:" + Base64.unpadded.encode(sha256(blob)) }
