import BiodAuthCore
import BiodBase64
import BiodJOSE
import BiodPosix
import BiodSodium

/// The public halves of the keys that sign JWTs, oldest first.
///
/// A new key is published for `overlap` before it signs, so that every backend has it by then. The key that it
/// replaces is published for `overlap` after, by when all its tokens have expired.
struct SigningKeys: Codable {
  struct Entry: Codable {
    /// Of the private half's record. For EdDSA it is the public key, in base64url.
    let name: String
    /// When it starts to sign, in seconds since 1970.
    let start: Int64
    /// Nil for EdDSA.
    var jwk: [String: String]?

    /// As a JSON Web Key.
    var publicMembers: [String: String]? {
      jwk ?? Base64.url.decode(name).flatMap { PublicKey(bytes: $0) }?.jwk
    }
  }

  /// In seconds: twice what a token or a cached key set lasts, which leaves room for clocks that differ.
  static let overlap: Int64 = 10 * 60

  var entries: [Entry] = []

  var newestAlgorithm: JWTAlgorithm? { entries.last?.publicMembers?["alg"].flatMap(JWTAlgorithm.init) }

  /// If the clock has been set back before them all, the oldest.
  func signing(at now: Timestamp) -> Entry? { entries.last { $0.start <= now.seconds } ?? entries.first }

  func published(at now: Timestamp) -> [Entry] {
    Array(entries.dropFirst(entries.lastIndex { $0.start + Self.overlap <= now.seconds } ?? 0))
  }
}

extension Records {
  private static let privateKind = "signing key"

  /// Nil if there are none yet, or if they do not open. `soundSigningKeys` deals with both.
  func signingKeys() throws -> SigningKeys? {
    do { return try load("index", "signing keys", of: .server) } catch is Vault.Altered { return nil }
  }

  /// With the key that signs now. The first call makes one of `algorithm`, and so does a call that finds either
  /// altered, which is audited. Call this in a write.
  func soundSigningKeys(or algorithm: JWTAlgorithm) throws -> (
    keys: SigningKeys, name: String, key: JWTSigner
  ) {
    if let keys: SigningKeys = try loadOrReport("index", "signing keys"), let entry = keys.signing(at: now),
      let key = try privateKey(of: entry)
    {
      return (keys, entry.name, key)
    }
    return try addSigningKey(algorithm, starting: now, after: signingKeys()?.published(at: now) ?? [])
  }

  /// Returns when the new key starts to sign.
  func rotateSigningKey(to algorithm: JWTAlgorithm, revoking: Bool) throws -> Timestamp {
    let kept = try revoking ? [] : signingKeys()?.published(at: now) ?? []
    let start = now.adding(seconds: kept.isEmpty ? 0 : SigningKeys.overlap)
    _ = try addSigningKey(algorithm, starting: start, after: kept)
    try audit(.signingKeyRotated, nil, algorithm.rawValue + (revoking ? ", the old keys are revoked" : ""))
    return start
  }

  private func privateKey(of entry: SigningKeys.Entry) throws -> JWTSigner? {
    guard entry.jwk != nil else {
      return try vault.signingKey(of: .server, kind: Self.privateKind, name: entry.name).map(JWTSigner.sodium)
    }
    let json = try vault.record(of: .server, kind: Self.privateKind, name: entry.name)?.content
    return try json.map { .jose(try PrivateJWK(json: $0)) }
  }

  /// Every key that is not in `kept` is destroyed.
  private func addSigningKey(
    _ algorithm: JWTAlgorithm, starting start: Timestamp, after kept: [SigningKeys.Entry]
  ) throws -> (keys: SigningKeys, name: String, key: JWTSigner) {
    for old in try vault.names(of: .server, kind: Self.privateKind)
    where !kept.contains(where: { $0.name == old }) {
      try vault.remove(for: .server, kind: Self.privateKind, name: old)
    }
    let signer = try JWTSigner(algorithm)
    let entry: SigningKeys.Entry
    switch signer {
    case .sodium(let key):
      entry = .init(name: Base64.url.encode(key.publicKey.bytes), start: start.seconds)
      try vault.put(key, for: .server, kind: Self.privateKind, name: entry.name)
    case .jose(let key):
      entry = .init(name: newID(), start: start.seconds, jwk: key.publicMembers)
      try vault.put(key.json, for: .server, kind: Self.privateKind, name: entry.name)
    }
    let keys = SigningKeys(entries: kept + [entry])
    try save(keys, "index", "signing keys", of: .server)
    return (keys, entry.name, signer)
  }
}
