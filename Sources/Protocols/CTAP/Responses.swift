import BiodCBOR
import BiodPosix

/// Names biod's model of authenticator: b10d5a1e-7f3c-4e29-9a61-0c8e5d2f4b73.
package let aaguid: [UInt8] = [
  0xb1, 0x0d, 0x5a, 0x1e, 0x7f, 0x3c, 0x4e, 0x29, 0x9a, 0x61, 0x0c, 0x8e, 0x5d, 0x2f, 0x4b, 0x73,
]

/// What a passkey signs, before the client's hash: WebAuthn, section 6.1.
package struct AuthenticatorData {
  package let site: Site
  package let isPresent: Bool
  package let isVerified: Bool
  /// At a registration.
  package var newPasskey: Passkey?
  package var isBackupEligible: Bool = false
  package var extensions: [CBOR: CBOR] = [:]

  package init(for site: Site, isPresent: Bool, isVerified: Bool) {
    (self.site, self.isPresent, self.isVerified) = (site, isPresent, isVerified)
  }

  package var bytes: [UInt8] {
    let flags: [(isSet: Bool, bit: UInt8)] = [
      (isPresent, 0x01), (isVerified, 0x04), (isBackupEligible, 0x08), (newPasskey != nil, 0x40),
      (!extensions.isEmpty, 0x80),
    ]
    // The counter stays 0, or a restored backup would be taken for a clone.
    var bytes = site.hash + [flags.filter(\.isSet).reduce(0) { $0 | $1.bit }] + [UInt8](uint32: 0)
    if let newPasskey {
      bytes +=
        aaguid + [UInt8](uint32: newPasskey.id.count).suffix(2) + newPasskey.id + newPasskey.coseKey.encoded
    }
    return bytes + (extensions.isEmpty ? [] : CBOR.map(extensions).encoded)
  }
}

/// A passkey's signature: the answer to a registration or a sign-in.
package struct Assertion: Sendable {
  package let passkey: Passkey
  private let data: [UInt8]
  private let signature: [UInt8]
  private let isVerified: Bool

  package init(by passkey: Passkey, of data: AuthenticatorData, signature: [UInt8]) {
    (self.passkey, self.data, self.signature, isVerified) = (passkey, data.bytes, signature, data.isVerified)
  }

  /// A new passkey attests itself.
  package var asAttestation: CBOR {
    .map([
      1: "packed", 2: .bytes(data),
      3: .map(["alg": .integer(passkey.algorithm.rawValue), "sig": .bytes(signature)]),
    ])
  }

  /// `count` is for the first of several. `wasChosen` says that the person chose this one in biod's dialog.
  package func cbor(count: Int? = nil, wasChosen: Bool = false) -> CBOR {
    .fields([
      1: passkey.descriptor, 2: .bytes(data), 3: .bytes(signature),
      4: passkey.isDiscoverable ? passkey.account.cbor(withNames: isVerified) : nil,
      5: count.map(CBOR.integer), 6: wasChosen ? true : nil,
    ])
  }
}
