import BiodAuthCore
import BiodBase64
import BiodPosix
import BiodProtocol
import BiodSodium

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
