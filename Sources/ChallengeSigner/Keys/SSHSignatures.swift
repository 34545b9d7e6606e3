import BiodCrypto
import BiodProtocol
import BiodSSH

/// How a signature for ssh is made (RFC 8709, 8332 and 5656).
package struct SSHAlgorithm: Sendable {
  let name: String
  let hash: KeyPair.Hash

  /// `flags` are those of the agent's protocol. With neither of its two, RSA would be with SHA-1.
  package init(for key: SSHPublicKey, flags: Int) throws {
    (name, hash) =
      switch key.type {
      case .rsa where flags & 2 != 0: ("rsa-sha2-256", .sha256)
      case .rsa where flags & 4 != 0: ("rsa-sha2-512", .sha512)
      case .rsa: throw Refusal(.unsuitable, "biod signs with RSA only under SHA-2.")
      case .p256: (key.type.rawValue, .sha256)
      case .p384: (key.type.rawValue, .sha384)
      case .p521, .ed25519: (key.type.rawValue, .sha512)
      }
  }
}

extension SSHKeyPair {
  var hasMatchingHalves: Bool { (try? loaded().requireMatchingHalves()) != nil }

  func signature(of data: [UInt8], by algorithm: SSHAlgorithm) throws -> [UInt8] {
    let signature = try loaded().sign(data, hash: algorithm.hash)
    guard publicKey.type != .rsa else { return signature }
    // DER's two integers have the same bytes as ssh's. Only the sequence round them can have a long length.
    var rest = signature.dropFirst(signature.count > 129 ? 3 : 2)
    return (1...2).flatMap { _ in
      let number = rest.dropFirst(2).prefix(Int(rest.dropFirst().first ?? 0))
      rest = rest[number.endIndex...]
      return SSHWriter.string(Array(number))
    }
  }

  private func loaded() throws -> KeyPair {
    let fields = publicKey.fields
    return switch publicKey.type {
    case .rsa:
      try KeyPair(
        n: fields[1], e: fields[0], d: secrets[0], p: secrets[2], q: secrets[3], inverse: secrets[1])
    case .p256: try KeyPair(curve: "P-256", point: fields[1], scalar: secrets[0])
    case .p384: try KeyPair(curve: "P-384", point: fields[1], scalar: secrets[0])
    case .p521: try KeyPair(curve: "P-521", point: fields[1], scalar: secrets[0])
    case .ed25519: throw Refusal(.unsuitable, "libsodium signs with Ed25519 keys.")
    }
  }
}
