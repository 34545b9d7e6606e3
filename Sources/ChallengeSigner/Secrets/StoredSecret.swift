import BiodAuthCore
import BiodProtocol
import BiodSodium

/// A secret as it is known without unsealing it.
package struct StoredSecret: Sendable {
  /// Stored as the policy, the reuse window in two bytes, big-endian, and the stamp. Before format 3 it was the policy
  /// alone.
  struct Label: ItemLabel {
    let policy: Policy
    let reuse: Int
    /// Random, and new at each change.
    let stamp: [UInt8]

    init(policy: Policy, reuse: Int) { (self.policy, self.reuse, stamp) = (policy, reuse, randomBytes(8)) }

    init?(bytes: [UInt8]) {
      guard let policy = Policy(byte: bytes.first) else { return nil }
      let reuse = bytes.dropFirst().prefix(2).reduce(0) { $0 << 8 | Int($1) }
      (self.policy, self.reuse, stamp) = (policy, reuse, Array(bytes.dropFirst(3)))
    }

    var bytes: [UInt8] { [policy.byte, UInt8(reuse >> 8), UInt8(reuse & 0xff)] + stamp }
  }

  package let owner: Owner
  package let name: String
  let isUsable: Bool
  let label: Label

  package var policy: Policy { label.policy }
  package var reuse: Int { label.reuse }
  package var protection: Protection {
    Protection(item: "secret \(name)", policy: policy, isUsable: isUsable)
  }
  package var info: SecretInfo { SecretInfo(name: name, policy: policy, reuse: reuse, usable: isUsable) }

  /// Names the secret as it is now: one that is replaced or changed has another version.
  package var version: [UInt8] { label.stamp + name.utf8 }
}
