import BiodAuthCore
import BiodPosix
import BiodProtocol
import BiodSSH
import BiodSodium

/// A key as it is known without unsealing it.
package struct StoredKey: Sendable {
  struct Label: ItemLabel {
    let purpose: KeyPurpose
    let policy: Policy
    var reuse: Int
    let publicHalf: PublicHalf
    /// In seconds since 1970.
    let created: UInt32?
  }

  package let owner: Owner
  package let name: String
  package let isUsable: Bool
  let label: Label
  /// One from each authority, newest first.
  package let certificates: [SSHCertificate]

  package var publicHalf: PublicHalf { label.publicHalf }
  package var purpose: KeyPurpose { label.purpose }
  package var policy: Policy { label.policy }
  package var reuse: Int { label.reuse }
  package var protection: Protection { Protection(item: "key \(name)", policy: policy, isUsable: isUsable) }

  package var info: KeyInfo {
    KeyInfo(
      name: name, purpose: purpose, policy: policy, reuse: reuse, usable: isUsable,
      jwk: publicHalf.ed25519?.jwk ?? [:],
      pem: publicHalf.ed25519?.pem ?? "", ssh: publicHalf.forSSH.map { "\($0.line) \(name)" } ?? "",
      age: publicHalf.recipient?.text,
      certificates: certificates.map {
        CertificateInfo(line: $0.line, authority: $0.authority, expires: $0.expires)
      }, created: label.created.map(Int.init))
  }

  package var misuse: Refusal {
    Refusal(.permissionDenied, "The key \(name) is for \(purpose.rawValue), and signs nothing else.")
  }

  package func require(_ wanted: KeyPurpose) throws { if purpose != wanted { throw misuse } }
}

/// Stored as the policy, the purpose, the reuse window in two bytes, the date in four if the purpose has the bit `dated`,
/// and the public key. Numbers are big-endian. Every login reads it twice, and JSON cost more there than the signature.
extension StoredKey.Label {
  private static let dated: UInt8 = 0x80

  init?(bytes: [UInt8]) {
    guard bytes.count > 8, let policy = Policy(byte: bytes[0]), case let isDated = bytes[1] & Self.dated != 0,
      let purpose = KeyPurpose.allCases.first(where: { $0.byte == bytes[1] & ~Self.dated }),
      let half = PublicHalf(bytes: Array(bytes[(isDated ? 8 : 4)...]), isForAge: purpose == .age)
    else { return nil }
    self.init(
      purpose: purpose, policy: policy, reuse: Int(bytes[2]) << 8 | Int(bytes[3]), publicHalf: half,
      created: isDated ? UInt32(startOf: bytes[4...]) : nil)
  }

  var bytes: [UInt8] {
    let start = [
      policy.byte, purpose.byte | (created == nil ? 0 : Self.dated), UInt8(reuse >> 8), UInt8(reuse & 0xff),
    ]
    return start + (created.map { [UInt8](uint32: Int($0)) } ?? []) + publicHalf.bytes
  }
}

extension KeyPurpose {
  fileprivate var byte: UInt8 {
    switch self {
    case .challenge: 0
    case .ssh: 1
    case .age: 2
    }
  }
}
