import BiodAuthCore
import BiodProtocol
import BiodSSH
import BiodSodium

/// A key as it is known without unsealing it.
package struct StoredKey: Sendable {
  struct Label: ItemLabel {
    let purpose: KeyPurpose
    let policy: Policy
    var reuse: Int
    let publicKey: PublicKey
  }

  package let owner: Owner
  package let name: String
  package let isUsable: Bool
  let label: Label
  /// One from each authority, newest first.
  package let certificates: [SSHCertificate]

  package var publicKey: PublicKey { label.publicKey }
  package var purpose: KeyPurpose { label.purpose }
  package var policy: Policy { label.policy }
  package var reuse: Int { label.reuse }
  package var protection: Protection { Protection(item: "key \(name)", policy: policy, isUsable: isUsable) }

  package var info: KeyInfo {
    KeyInfo(
      name: name, purpose: purpose, policy: policy, reuse: reuse, usable: isUsable, jwk: publicKey.jwk,
      pem: publicKey.pem, ssh: "\(publicKey.ssh) \(name)",
      certificates: certificates.map {
        CertificateInfo(line: $0.line, authority: $0.authority, expires: $0.expires)
      })
  }

  package func require(_ wanted: KeyPurpose) throws {
    guard purpose == wanted else {
      throw Refusal(.permissionDenied, "The key \(name) is for \(purpose.rawValue), and signs nothing else.")
    }
  }
}

/// Stored as the policy, 1 for ssh or else 0, the reuse window in two bytes, big-endian, and the public key.
/// Every login reads it twice, and JSON cost more there than the signature.
extension StoredKey.Label {
  init?(bytes: [UInt8]) {
    guard let policy = Policy(byte: bytes.first), let key = PublicKey(bytes: Array(bytes.dropFirst(4))) else {
      return nil
    }
    self.init(
      purpose: bytes[1] == 1 ? .ssh : .challenge, policy: policy, reuse: Int(bytes[2]) << 8 | Int(bytes[3]),
      publicKey: key)
  }

  var bytes: [UInt8] {
    [policy.byte, purpose == .ssh ? 1 : 0, UInt8(reuse >> 8), UInt8(reuse & 0xff)] + publicKey.bytes
  }
}
