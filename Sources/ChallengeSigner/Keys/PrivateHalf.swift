import BiodAgeKeys
import BiodBase64
import BiodProtocol
import BiodSSH
import BiodSodium

/// A private key, of any type that biod holds.
package enum PrivateHalf: Sendable {
  case ed25519(SigningKey)
  case age(AgeKey)
  /// RSA or ECDSA.
  case ssh(SSHKeyPair)

  /// A new one.
  init(for purpose: KeyPurpose) throws {
    guard purpose == .age else {
      self = .ed25519(SigningKey())
      return
    }
    try self.init(seed: randomBytes(X25519.size), for: purpose)
  }

  private init(seed: [UInt8], for purpose: KeyPurpose) throws {
    let key = purpose == .age ? AgeKey(scalar: seed).map(Self.age) : SigningKey(seed: seed).map(Self.ed25519)
    guard let key else { throw Refusal(.invalidInput, "A seed is 32 bytes, in base64.") }
    self = key
  }

  /// Checking a large RSA key takes a second, so call this on another thread.
  package init(importing call: ImportKey) throws {
    let purpose = call.purpose ?? .ssh
    guard purpose != .challenge, call.sshKey == nil || call.seed == nil && purpose == .ssh else {
      throw Refusal(.invalidInput, "Give either a seed, for ssh or for age, or an sshKey.")
    }
    guard let encoded = call.sshKey else {
      try self.init(seed: call.seed.flatMap(Base64.standard.decode) ?? [], for: purpose)
      return
    }
    guard let pair = Base64.standard.decode(encoded).flatMap(SSHKeyPair.init(blob:)),
      pair.publicKey.type == .ed25519 || pair.hasMatchingHalves
    else {
      throw Refusal(.unsuitable, "The key is damaged: its halves do not belong together. Use another copy.")
    }
    self = try pair.publicKey.type == .ed25519 ? Self(seed: pair.secrets[0], for: .ssh) : .ssh(pair)
  }

  var publicHalf: PublicHalf {
    switch self {
    case .ed25519(let key): .ed25519(key.publicKey)
    case .age(let key): .age(key.recipient)
    case .ssh(let pair): .ssh(pair.publicKey)
    }
  }
}
