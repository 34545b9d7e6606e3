import BiodAgeStanzas
import BiodAuthCore
import BiodBase64
import BiodPosix
import BiodProtocol
import BiodSSH

/// A private key that a `Presence` has unsealed. An Ed25519 one is in guarded memory, and is wiped when the last copy
/// goes.
package struct ReleasedKey: Sendable {
  package let stored: StoredKey
  package let method: AuthMethod
  private let key: PrivateHalf

  init(_ key: PrivateHalf, of stored: StoredKey, by method: AuthMethod) {
    self.key = key
    self.stored = stored
    self.method = method
  }

  package func statement(answering challenge: Challenge, at now: Timestamp) throws -> String {
    guard stored.purpose == .challenge, case .ed25519(let key) = key else { throw stored.misuse }
    return try Statement(answering: challenge, by: method, at: now).signed(with: key)
  }

  /// With the algorithm's name, as ssh carries it.
  package func sshSignature(of data: [UInt8], by algorithm: SSHAlgorithm) throws -> [UInt8] {
    try stored.require(.ssh)
    // What ssh signs is binary. Two pieces of base64 with a dot between would make this a statement.
    let parts = data.split(separator: UInt8(ascii: "."), maxSplits: 2, omittingEmptySubsequences: false)
    guard parts.count != 2 || parts.contains(where: { Base64.url.decode($0) == nil }) else {
      throw Refusal(.permissionDenied, "A key for ssh does not sign statements.")
    }
    let signature =
      switch key {
      case .ed25519(let key): key.sign(data)
      case .ssh(let pair): try pair.signature(of: data, by: algorithm)
      case .age: throw stored.misuse
      }
    return SSHWriter.string(algorithm.name) + SSHWriter.string(signature)
  }

  /// Nil if the stanza is for another key.
  package func fileKey(in stanza: X25519Stanza) throws -> [UInt8]? {
    guard case .age(let key) = key else { throw stored.misuse }
    return try stanza.fileKey(for: key)
  }
}
