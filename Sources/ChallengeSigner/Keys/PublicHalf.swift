import BiodAgeKeys
import BiodAuthCore
import BiodSSH
import BiodSodium

package enum PublicHalf: Equatable, Sendable {
  case ed25519(PublicKey)
  case age(AgeRecipient)
  /// RSA or ECDSA.
  case ssh(SSHPublicKey)

  init?(bytes: [UInt8], isForAge: Bool) {
    let half =
      isForAge
      ? AgeRecipient(bytes: bytes).map(Self.age)
      : PublicKey(bytes: bytes).map(Self.ed25519) ?? SSHPublicKey(blob: bytes).map(Self.ssh)
    guard let half else { return nil }
    self = half
  }

  /// As it is stored.
  package var bytes: [UInt8] {
    switch self {
    case .ed25519(let key): key.bytes
    case .age(let recipient): recipient.bytes
    case .ssh(let key): key.blob
    }
  }

  /// For the audit log.
  var id: String {
    switch self {
    case .ed25519(let key): key.thumbprint
    case .age(let recipient): recipient.text
    case .ssh(let key): sshFingerprint(of: key.blob)
    }
  }

  package var ed25519: PublicKey? { if case .ed25519(let key) = self { key } else { nil } }
  package var recipient: AgeRecipient? { if case .age(let recipient) = self { recipient } else { nil } }
  package var forSSH: SSHPublicKey? {
    if case .ssh(let key) = self { key } else { ed25519.map(SSHPublicKey.init) }
  }
}
