import BiodAuthCore
import BiodBase64
import BiodPosix
import BiodSodium

/// The public halves of the keys that sign JWTs, oldest first.
///
/// A new key is published for `overlap` before it signs, so that every backend has it by then. The key that it
/// replaces is published for `overlap` after, by when all its tokens have expired.
struct SigningKeys: Codable {
  struct Entry: Codable {
    /// In base64url. It also names the record of the private half.
    let name: String
    /// When it starts to sign, in seconds since 1970.
    let start: Int64

    var publicKey: PublicKey? { Base64.url.decode(name).flatMap { PublicKey(bytes: $0) } }
  }

  /// In seconds: twice what a token or a cached key set lasts, which leaves room for clocks that differ.
  static let overlap: Int64 = 10 * 60

  var entries: [Entry] = []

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

  /// With the key that signs now. The first call makes one, and so does a call that finds either altered, which is
  /// audited. Call this in a write.
  func soundSigningKeys() throws -> (keys: SigningKeys, name: String, key: SigningKey) {
    if let keys: SigningKeys = try loadOrReport("index", "signing keys"), let entry = keys.signing(at: now),
      let key = try vault.signingKey(of: .server, kind: Self.privateKind, name: entry.name)
    {
      return (keys, entry.name, key)
    }
    return try addSigningKey(starting: now, after: signingKeys()?.published(at: now) ?? [])
  }

  /// Every key that is not in `kept` is destroyed.
  @discardableResult
  func addSigningKey(starting start: Timestamp, after kept: [SigningKeys.Entry]) throws -> (
    keys: SigningKeys, name: String, key: SigningKey
  ) {
    for old in try vault.names(of: .server, kind: Self.privateKind)
    where !kept.contains(where: { $0.name == old }) {
      try vault.remove(for: .server, kind: Self.privateKind, name: old)
    }
    let key = SigningKey()
    let name = Base64.url.encode(key.publicKey.bytes)
    let keys = SigningKeys(entries: kept + [SigningKeys.Entry(name: name, start: start.seconds)])
    try vault.put(key, for: .server, kind: Self.privateKind, name: name)
    try save(keys, "index", "signing keys", of: .server)
    return (keys, name, key)
  }
}
