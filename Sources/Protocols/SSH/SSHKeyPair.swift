import BiodSodium

/// Both halves of a key, as OpenSSH writes them in its files and sends them to an agent.
package struct SSHKeyPair: Sendable {
  package let publicKey: SSHPublicKey
  /// Ed25519's seed; RSA's d, inverse of q, p and q; or ECDSA's scalar.
  package let secrets: [[UInt8]]
  package let blob: [UInt8]

  package init?(blob: [UInt8]) {
    var reader = SSHReader(blob)
    self.init(from: &reader)
    guard reader.isAtEnd else { return nil }
  }

  init?(seed: [UInt8]) {
    guard let key = SigningKey(seed: seed)?.publicKey else { return nil }
    self.init(blob: SSHPublicKey(key).blob + SSHWriter.string(seed + key.bytes))
  }

  init?(from reader: inout SSHReader) {
    let start = reader.rest
    guard let type = reader.label().flatMap(SSHPublicKey.KeyType.init),
      let read = SSHPublicKey.fields(of: type, in: &reader), let publicKey = SSHPublicKey(type, fields: read),
      let secrets = reader.strings(type == .rsa ? 4 : 1),
      secrets.allSatisfy({ $0.count <= max(64, read[read.count - 1].count) })
    else { return nil }
    // Ed25519's seed is joined to its public key.
    self.secrets = type == .ed25519 ? [secrets[0].dropLast(PublicKey.size)] : secrets
    guard type != .ed25519 || SigningKey(seed: self.secrets[0])?.publicKey == publicKey.ed25519 else {
      return nil
    }
    (self.publicKey, blob) = (publicKey, Array(start.dropLast(reader.rest.count)))
  }
}

extension SSHPublicKey {
  /// In a private key, RSA's n comes before e.
  fileprivate static func fields(of type: KeyType, in reader: inout SSHReader) -> [[UInt8]]? {
    reader.strings(type == .ed25519 ? 1 : 2).map { type == .rsa ? $0.reversed() : $0 }
  }
}
