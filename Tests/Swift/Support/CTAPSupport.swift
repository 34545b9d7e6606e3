import BiodCBOR
import BiodCTAP
import BiodCrypto
import BiodSodium
import Testing

let clientDataHash: [UInt8] = [UInt8](repeating: 7, count: 32)

extension CBOR {
  static func descriptors(_ ids: [[UInt8]]) -> CBOR {
    .array(ids.map { CBOR.map(["id": .bytes($0), "type": "public-key"]) })
  }

  static func algorithms(_ numbers: Int...) -> CBOR {
    .array(numbers.map { CBOR.map(["alg": .integer($0), "type": "public-key"]) })
  }
}

extension MakeCredential {
  /// For an Ed25519 passkey. A nil in `changes` leaves that field out.
  init(
    at site: String = "example.org", for account: String = "alice", isDiscoverable: Bool = true,
    changing changes: [CBOR: CBOR?] = [:]
  ) throws {
    let user = CBOR.map(["id": .bytes(Array(account.utf8)), "name": .text(account)])
    let usual: [CBOR: CBOR?] = [
      1: CBOR.bytes(BiodTests.clientDataHash), 2: CBOR.map(["id": .text(site)]), 3: user,
      4: CBOR.algorithms(-8), 7: CBOR.map(["rk": .bool(isDiscoverable)]),
    ]
    try self.init(Fields(.fields(usual.merging(changes) { $1 })))
  }
}

extension GetAssertion {
  init(
    at site: String = "example.org", naming passkeys: [Passkey]? = nil, options: [CBOR: CBOR] = [:],
    changing changes: [CBOR: CBOR?] = [:]
  ) throws {
    let usual: [CBOR: CBOR?] = [
      1: CBOR.text(site), 2: CBOR.bytes(BiodTests.clientDataHash),
      3: passkeys.map { CBOR.descriptors($0.map(\.id)) }, 5: CBOR.map(options),
    ]
    try self.init(Fields(.fields(usual.merging(changes) { $1 })))
  }
}

/// WebAuthn, section 6.1.
struct AuthenticatorFlags: OptionSet {
  static let present = Self(rawValue: 0x01)
  static let verified = Self(rawValue: 0x04)
  static let backupEligible = Self(rawValue: 0x08)
  static let hasPasskey = Self(rawValue: 0x40)
  static let hasExtensions = Self(rawValue: 0x80)

  let rawValue: UInt8
}

// An assertion as its client reads it.
extension Assertion {
  var signedData: [UInt8] { cbor().map?[2]?.bytes ?? [] }

  var flags: AuthenticatorFlags { AuthenticatorFlags(rawValue: signedData.dropFirst(32).first ?? 0) }

  func isSigned(by passkey: Passkey) -> Bool {
    let signature = cbor().map?[3]?.bytes ?? []
    return PublicKey(bytes: passkey.publicKey)?.verifies(signature, of: signedData + clientDataHash) == true
  }
}

/// A client's half of a PIN protocol: CTAP 2.1, sections 6.5.6 and 6.5.7.
struct PINClient {
  let version: PINProtocol
  let coseKey: CBOR
  private let macKey: [UInt8]
  private let aesKey: [UInt8]

  init(_ version: PINProtocol, agreeingWith agreement: KeyAgreement) throws {
    let (own, theirs) = (try P256Key(), try Fields(agreement.coseKey()))
    let point = try own.agree(
      with: P256Key(point: theirs.required(-2, \.bytes) + theirs.required(-3, \.bytes)))
    (self.version, coseKey) = (version, Algorithm.es256.coseKey(try own.point()))
    macKey = version == .one ? sha256(point) : hkdfSHA256(point, info: "CTAP2 HMAC key")
    aesKey = version == .one ? sha256(point) : hkdfSHA256(point, info: "CTAP2 AES key")
  }

  func decrypt(_ cipher: [UInt8]) throws -> [UInt8] {
    let iv = version == .one ? [UInt8](repeating: 0, count: 16) : Array(cipher.prefix(16))
    return try aesCBC(
      Array(cipher.dropFirst(version == .one ? 0 : 16)), key: aesKey, iv: iv, encrypting: false)
  }

  /// The input of the extension hmac-secret.
  func request(for salts: [UInt8]) throws -> [CBOR: CBOR] {
    let iv = [UInt8](repeating: version == .one ? 0 : 9, count: 16)
    let cipher = try (version == .one ? [] : iv) + aesCBC(salts, key: aesKey, iv: iv, encrypting: true)
    let mac = Array(hmacSHA256(cipher, key: macKey).prefix(version == .one ? 16 : 32))
    return [1: coseKey, 2: .bytes(cipher), 3: .bytes(mac), 4: .integer(version.rawValue)]
  }
}
