import AuthCore
import BiodProtocol
import Enrollment
import Posix
import Sodium

/// Users' signing keys. A private key is unsealed in one place, and only for a `Presence`.
package final class ChallengeSigner {
  /// The key that logs a user in. Their first finger or passcode makes it.
  package static let deviceKey: String = "device"
  private static let kind = "key"

  private let store: Store
  private let clock: () -> Timestamp

  package init(store: Store, clock: @escaping () -> Timestamp) {
    self.store = store
    self.clock = clock
  }

  /// Does nothing if the owner has the key already, even a damaged one: others may know its public half.
  package func createDeviceKey(for owner: Owner) throws {
    let name = Self.deviceKey
    guard try store.vault.record(of: owner, kind: Self.kind, name: name) == nil else { return }
    let key = SigningKey()
    let content = key.publicKey.bytes + store.vault.wrap(key, for: owner, name: name)
    try store.vault.put(content, for: owner, kind: Self.kind, name: name)
    try store.audit.record(.keyCreated, user: owner.name, device: name, detail: key.publicKey.thumbprint)
  }

  package func publicKey(named name: String, of owner: Owner) throws -> PublicKey {
    try stored(name, of: owner).publicKey
  }

  package func sign(_ challenge: Challenge, withKey name: String, given presence: consuming Presence) throws
    -> String
  {
    let wrapped = try stored(name, of: presence.owner).wrapped
    guard let key = store.vault.unwrap(wrapped, for: presence.owner, name: name) else { throw Self.tampered }
    return try Statement(answering: challenge, by: presence.method, at: clock()).signed(with: key)
  }

  /// A key's record is its public half, and then its private half sealed once more.
  private func stored(_ name: String, of owner: Owner) throws -> (publicKey: PublicKey, wrapped: [UInt8]) {
    guard let record = try store.vault.record(of: owner, kind: Self.kind, name: name) else {
      throw name == Self.deviceKey
        ? Refusal(.notEnrolled, "\(owner.name) has no key yet. Run: biodctl enroll")
        : Refusal(.notFound, "\(owner.name) has no key by that name. The default key is called device.")
    }
    guard let content = record.content, let key = PublicKey(bytes: Array(content.prefix(PublicKey.size)))
    else {
      throw Self.tampered
    }
    return (key, Array(content.dropFirst(PublicKey.size)))
  }

  private static let tampered = Refusal(
    .tampered, "The stored key was altered. Run biodctl forget, and enrol again.")
}
