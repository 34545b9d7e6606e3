import BiodCBOR
import BiodCFIDO2

/// A passkey's public key, which checks signatures through libfido2.
///
/// No CBOR from outside reaches the library: it would allocate whatever size an array there claims to have.
package struct CredentialKey: Sendable {
  /// By COSE's numbers, the best supported first. RSA keys have 2048 bits, which is all that libfido2 takes.
  package enum Algorithm: Int32, CaseIterable, Sendable {
    case es256 = -7
    case edDSA = -8
    case rs256 = -257
  }

  /// Of authenticator data that has no credential and no extension.
  package static let assertionSize: Int = 37

  package let algorithm: Algorithm
  /// Its SubjectPublicKeyInfo.
  package let der: [UInt8]
  /// As libfido2 has it.
  private let bytes: [UInt8]

  /// Nil unless `der` is a SubjectPublicKeyInfo of that algorithm, with a key that can be used.
  package init?(der: [UInt8], algorithm: Algorithm) {
    // DER has one spelling, so all but the key's own bytes are constant.
    let (header, size) = algorithm.layout
    guard der.count == header.count + size, der.starts(with: header) else { return nil }
    var bytes = Array(der.dropFirst(header.count))
    if algorithm == .rs256 {
      guard bytes[256..<258] == [0x02, 0x03] else { return nil }
      bytes.removeSubrange(256..<258)
    }
    (self.algorithm, self.der, self.bytes) = (algorithm, der, bytes)
  }

  /// From the COSE key (RFC 9053 and 8230) that `bytes` begin with.
  package init?(cose bytes: ArraySlice<UInt8>) {
    guard let fields = CBOR(startOf: bytes)?.map,
      let algorithm = fields[3]?.integer.flatMap(Int32.init(exactly:)).flatMap(Algorithm.init)
    else { return nil }
    func number(_ label: Int, size: Int) -> [UInt8] {
      fields[.integer(label)]?.bytes.flatMap { $0.count == size ? $0 : nil } ?? []
    }
    let (type, curve) = (fields[1]?.integer, fields[-1]?.integer)
    let key: [UInt8]
    switch algorithm {
    case .es256 where type == 2 && curve == 1: key = number(-2, size: 32) + number(-3, size: 32)
    case .edDSA where type == 1 && curve == 6: key = number(-2, size: 32)
    case .rs256 where type == 3: key = number(-1, size: 256) + [0x02, 0x03] + number(-2, size: 3)
    default: return nil
    }
    self.init(der: algorithm.layout.header + key, algorithm: algorithm)
  }

  /// False for a point that is not on its curve.
  package var isSound: Bool { withKey { _ in true } }

  /// Whether this key signed for `site`, with the user present and verified.
  package func verifies(
    _ signature: [UInt8], of authenticatorData: [UInt8], clientHash: [UInt8], site: String
  )
    -> Bool
  {
    guard authenticatorData.count == Self.assertionSize else { return false }
    var assertion = fido_assert_new()
    defer { fido_assert_free(&assertion) }
    guard assertion != nil, fido_assert_set_count(assertion, 1) == FIDO_OK else { return false }
    let results = [
      fido_assert_set_rp(assertion, site),
      fido_assert_set_up(assertion, FIDO_OPT_TRUE),
      fido_assert_set_uv(assertion, FIDO_OPT_TRUE),
      fido_assert_set_clientdata_hash(assertion, clientHash, clientHash.count),
      fido_assert_set_authdata_raw(assertion, 0, authenticatorData, authenticatorData.count),
      fido_assert_set_sig(assertion, 0, signature, signature.count),
    ]
    return results.allSatisfy { $0 == FIDO_OK }
      && withKey { fido_assert_verify(assertion, 0, algorithm.rawValue, UnsafeRawPointer($0)) == FIDO_OK }
  }

  private func withKey(_ body: (OpaquePointer) -> Bool) -> Bool {
    let (new, fill, free) =
      switch algorithm {
      case .es256: (es256_pk_new, es256_pk_from_ptr, es256_pk_free)
      case .edDSA: (eddsa_pk_new, eddsa_pk_from_ptr, eddsa_pk_free)
      case .rs256: (rs256_pk_new, rs256_pk_from_ptr, rs256_pk_free)
      }
    var key = new()
    defer { free(&key) }
    return key.map { fill($0, bytes, bytes.count) == FIDO_OK && body($0) } ?? false
  }
}

extension CredentialKey.Algorithm {
  /// What comes before the key in a SubjectPublicKeyInfo (RFC 5480, 8410 and 3279), and the size of the rest.
  fileprivate var layout: (header: [UInt8], size: Int) {
    switch self {
    case .es256:
      (
        [
          0x30, 0x59, 0x30, 0x13, 0x06, 0x07, 0x2a, 0x86, 0x48, 0xce, 0x3d, 0x02, 0x01, 0x06, 0x08, 0x2a,
          0x86,
          0x48, 0xce, 0x3d, 0x03, 0x01, 0x07, 0x03, 0x42, 0x00, 0x04,
        ], 64
      )
    case .edDSA: ([0x30, 0x2a, 0x30, 0x05, 0x06, 0x03, 0x2b, 0x65, 0x70, 0x03, 0x21, 0x00], 32)
    case .rs256:
      (
        [
          0x30, 0x82, 0x01, 0x22, 0x30, 0x0d, 0x06, 0x09, 0x2a, 0x86, 0x48, 0x86, 0xf7, 0x0d, 0x01, 0x01,
          0x01,
          0x05, 0x00, 0x03, 0x82, 0x01, 0x0f, 0x00, 0x30, 0x82, 0x01, 0x0a, 0x02, 0x82, 0x01, 0x01, 0x00,
        ], 256 + 2 + 3
      )
    }
  }
}
