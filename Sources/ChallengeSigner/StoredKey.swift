import AuthCore
import BiodProtocol
import Posix
import Sodium

/// A key as it is known without unsealing it.
package struct StoredKey: Sendable {
  struct Label: ItemLabel {
    let purpose: KeyPurpose
    let policy: Policy
    let reuse: Int
    let publicKey: PublicKey
  }

  package let owner: Owner
  package let name: String
  package let isUsable: Bool
  let label: Label

  package var publicKey: PublicKey { label.publicKey }
  package var purpose: KeyPurpose { label.purpose }
  package var policy: Policy { label.policy }
  package var reuse: Int { label.reuse }
  package var protection: Protection { Protection(item: "key \(name)", policy: policy, isUsable: isUsable) }

  package var info: KeyInfo {
    KeyInfo(
      name: name, purpose: purpose, policy: policy, reuse: reuse, usable: isUsable, jwk: publicKey.jwk,
      pem: publicKey.pem, ssh: "\(publicKey.ssh) \(name)")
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

/// A private key that a `Presence` has unsealed, in guarded memory. It is wiped when the last copy goes.
package struct ReleasedKey: Sendable {
  package let stored: StoredKey
  package let method: AuthMethod
  private let key: SigningKey

  init(_ key: SigningKey, of stored: StoredKey, by method: AuthMethod) {
    self.key = key
    self.stored = stored
    self.method = method
  }

  package func statement(answering challenge: Challenge, at now: Timestamp) throws -> String {
    try stored.require(.challenge)
    return try Statement(answering: challenge, by: method, at: now).signed(with: key)
  }

  package func sshSignature(of data: [UInt8]) throws -> [UInt8] {
    try stored.require(.ssh)
    // What ssh signs is binary. Two pieces of base64 with a dot between would make this a statement.
    let parts = data.split(separator: UInt8(ascii: "."), maxSplits: 2, omittingEmptySubsequences: false)
    guard parts.count != 2 || parts.contains(where: { Base64.url.decode($0) == nil }) else {
      throw Refusal(.permissionDenied, "A key for ssh does not sign statements.")
    }
    return key.sign(data)
  }
}
