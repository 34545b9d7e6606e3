import BiodBase64
import BiodSodium

/// A public key as the SSH protocol carries it: RFC 8709, 4253 and 5656.
package struct SSHPublicKey: Equatable, Sendable {
  package enum KeyType: String, Sendable {
    case ed25519 = "ssh-ed25519"
    case rsa = "ssh-rsa"
    case p256 = "ecdsa-sha2-nistp256"
    case p384 = "ecdsa-sha2-nistp384"
    case p521 = "ecdsa-sha2-nistp521"
  }

  package let type: KeyType
  /// Ed25519's point; RSA's e and n; or ECDSA's curve and point.
  package let fields: [[UInt8]]

  package init(_ key: PublicKey) { (type, fields) = (.ed25519, [key.bytes]) }

  /// Nil for a key of another type, and for a certificate.
  package init?(blob: [UInt8]) {
    var reader = SSHReader(blob)
    guard let type = reader.label().flatMap(KeyType.init) else { return nil }
    self.init(type, from: &reader)
    guard reader.isAtEnd else { return nil }
  }

  init?(_ type: KeyType, from reader: inout SSHReader) {
    guard let fields = reader.strings(type == .ed25519 ? 1 : 2) else { return nil }
    self.init(type, fields: fields)
  }

  /// It takes only what OpenSSH does: one key that ssh cannot read spoils an agent's whole list.
  init?(_ type: KeyType, fields: [[UInt8]]) {
    let isSound =
      switch type {
      case .ed25519: fields[0].count == PublicKey.size
      case .rsa: (2...64).contains(fields[0].bits ?? 0) && (1024...16384).contains(fields[1].bits ?? 0)
      case .p256, .p384, .p521: fields[0].elementsEqual(type.rawValue.utf8.suffix(8)) && fields[1].first == 4
      }
    guard isSound else { return nil }
    (self.type, self.fields) = (type, fields)
  }

  package var ed25519: PublicKey? { type == .ed25519 ? PublicKey(bytes: fields[0]) : nil }
  package var blob: [UInt8] { SSHWriter.string(type.rawValue) + fields.flatMap(SSHWriter.string) }

  /// For `authorized_keys`.
  package var line: String { type.rawValue + " " + Base64.standard.encode(blob) }
}

extension [UInt8] {
  /// The length of an `mpint`. Nil unless it is positive, and has no byte to spare.
  fileprivate var bits: Int? {
    guard let first, first < 0x80, first != 0 || dropFirst().first ?? 0 >= 0x80 else { return nil }
    return count * 8 - first.leadingZeroBitCount
  }
}

/// The fingerprint of a public key of any type, as `ssh-keygen -l` shows it.
package func sshFingerprint(of blob: [UInt8]) -> String { "SHA256:" + Base64.unpadded.encode(sha256(blob)) }
