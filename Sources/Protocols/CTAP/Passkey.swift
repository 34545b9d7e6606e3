import BiodCBOR

/// What is known of a passkey without opening it.
package struct Passkey: Equatable, Sendable {
  package static let idSize: Int = 24

  package let id: [UInt8]
  package let site: Site
  package var account: SiteAccount
  package let algorithm: Algorithm
  package let publicKey: [UInt8]
  package let visibility: Visibility
  /// Whether its site can find it without naming its id.
  package let isDiscoverable: Bool
  /// In milliseconds since 1970.
  package let created: Int
  /// WebAuthn's flag BE, which says that a backup can copy it. Sites refuse a passkey whose flag has changed, so
  /// one that was stored without it stays so.
  package let isBackupEligible: Bool

  package init(id: [UInt8], for call: MakeCredential, publicKey: [UInt8], created: Int) {
    (self.id, self.publicKey, self.created) = (id, publicKey, created)
    (site, account, algorithm) = (call.site, call.account, call.algorithm)
    (visibility, isDiscoverable) = (call.visibility ?? .anyone, call.isDiscoverable)
    isBackupEligible = true
  }

  /// From `stored`.
  package init(stored bytes: [UInt8]) throws {
    let fields = try Fields(encoded: bytes)
    id = try fields.required(1, \.bytes)
    site = try Site(fields.requiredFields(2))
    account = try SiteAccount(fields.requiredFields(3))
    algorithm = try fields.required(4) { $0.integer.flatMap(Algorithm.init) }
    publicKey = try fields.required(5, \.bytes)
    visibility = try fields.required(6) { $0.integer.flatMap(Visibility.init) }
    isDiscoverable = try fields.required(7, \.bool)
    created = try fields.required(8, \.integer)
    isBackupEligible = try fields.optional(9, \.bool) ?? false
  }

  package var stored: [UInt8] {
    CBOR.map([
      1: .bytes(id), 2: site.cbor, 3: account.cbor(), 4: .integer(algorithm.rawValue), 5: .bytes(publicKey),
      6: .integer(visibility.rawValue), 7: .bool(isDiscoverable), 8: .integer(created),
      9: .bool(isBackupEligible),
    ]).encoded
  }

  package var descriptor: CBOR { .map(["id": .bytes(id), "type": "public-key"]) }

  package var coseKey: CBOR { algorithm.coseKey(publicKey) }
}
