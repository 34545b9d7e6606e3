import BiodCCrypto

/// libcrypto refused: a key or a ciphertext is not valid, or memory has run out.
package struct CryptoError: Error {}

func check(_ result: Int32) throws { guard result > 0 else { throw CryptoError() } }

/// A key on the curve P-256: private, or only public.
package final class P256Key {
  private static let size = 32

  private var key: OpaquePointer?

  /// A new private key.
  package init() throws {
    let context = EVP_PKEY_CTX_new_from_name(nil, "EC", nil)
    defer { EVP_PKEY_CTX_free(context) }
    try check(EVP_PKEY_keygen_init(context))
    try check(EVP_PKEY_CTX_set_group_name(context, "P-256"))
    try check(EVP_PKEY_generate(context, &key))
  }

  /// From the private number, big-endian.
  package init(scalar: [UInt8]) throws {
    key = try loadKey("EC", curve: "P-256", numbers: [("priv", Number(scalar))])
  }

  /// From a point's x and y. It fails unless that is on the curve.
  package init(point: [UInt8]) throws {
    key = try loadKey("EC", curve: "P-256", point: [4] + point)
  }

  deinit { EVP_PKEY_free(key) }

  package func scalar() throws -> [UInt8] { try number("priv") }

  /// x and then y.
  package func point() throws -> [UInt8] { try number("qx") + number("qy") }

  /// ECDSA, in DER.
  package func sign(digest: [UInt8]) throws -> [UInt8] {
    try output { context, bytes, count in
      try check(EVP_PKEY_sign_init(context))
      try check(EVP_PKEY_sign(context, &bytes, &count, digest, digest.count))
    }
  }

  /// The x of the point that ECDH gives.
  package func agree(with peer: P256Key) throws -> [UInt8] {
    try output { context, bytes, count in
      try check(EVP_PKEY_derive_init(context))
      try check(EVP_PKEY_derive_set_peer(context, peer.key))
      try check(EVP_PKEY_derive(context, &bytes, &count))
    }
  }

  private func output(_ fill: (OpaquePointer?, inout [UInt8], inout Int) throws -> Void) throws -> [UInt8] {
    let context = EVP_PKEY_CTX_new_from_pkey(nil, key, nil)
    defer { EVP_PKEY_CTX_free(context) }
    var count = Int(EVP_PKEY_get_size(key))
    var bytes = [UInt8](repeating: 0, count: count)
    try fill(context, &bytes, &count)
    bytes.removeLast(bytes.count - count)
    return bytes
  }

  private func number(_ name: String) throws -> [UInt8] {
    var number: OpaquePointer?
    defer { BN_clear_free(number) }
    var bytes = [UInt8](repeating: 0, count: Self.size)
    try check(EVP_PKEY_get_bn_param(key, name, &number))
    try check(BN_bn2binpad(number, &bytes, Int32(Self.size)))
    return bytes
  }
}
