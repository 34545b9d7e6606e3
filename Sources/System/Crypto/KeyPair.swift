import BiodCCrypto

/// An RSA or ECDSA key that signs, or its public half. It is made from numbers, so libcrypto parses no file.
package final class KeyPair {
  package enum Hash: String, Sendable {
    case sha256 = "SHA256"
    case sha384 = "SHA384"
    case sha512 = "SHA512"
  }

  private let key: OpaquePointer?

  /// RSA. `inverse` is that of `q`, modulo `p`.
  package init(n: [UInt8], e: [UInt8], d: [UInt8], p: [UInt8], q: [UInt8], inverse: [UInt8]) throws {
    let exponent = try Number(d)
    key = try loadKey(
      "RSA",
      numbers: [
        ("n", Number(n)), ("e", Number(e)), ("d", exponent), ("rsa-factor1", Number(p)),
        ("rsa-factor2", Number(q)), ("rsa-exponent1", exponent.reduced(by: p)),
        ("rsa-exponent2", exponent.reduced(by: q)), ("rsa-coefficient1", Number(inverse)),
      ])
  }

  /// ECDSA, on a curve such as P-256. It fails unless `point` is on it.
  package init(curve: StaticString, point: [UInt8], scalar: [UInt8]) throws {
    key = try loadKey("EC", curve: curve, point: point, numbers: [("priv", Number(scalar))])
  }

  /// The public half of an RSA key.
  package init(n: [UInt8], e: [UInt8]) throws {
    key = try loadKey("RSA", numbers: [("n", Number(n)), ("e", Number(e))])
  }

  /// The public half of an ECDSA key.
  package init(curve: StaticString, point: [UInt8]) throws {
    key = try loadKey("EC", curve: curve, point: point)
  }

  deinit { EVP_PKEY_free(key) }

  /// PKCS #1 version 1.5, or ECDSA in DER.
  package func sign(_ message: [UInt8], hash: Hash) throws -> [UInt8] {
    let context = EVP_MD_CTX_new()
    defer { EVP_MD_CTX_free(context) }
    var count = Int(EVP_PKEY_get_size(key))
    var signature = [UInt8](repeating: 0, count: count)
    try check(EVP_DigestSignInit_ex(context, nil, hash.rawValue, nil, nil, key, nil))
    try check(EVP_DigestSign(context, &signature, &count, message, message.count))
    return Array(signature.prefix(count))
  }

  /// Fails unless the public half verifies what the private one signs.
  package func requireMatchingHalves() throws { try verify(sign([0], hash: .sha256), of: [0], hash: .sha256) }

  package func verify(_ signature: [UInt8], of message: [UInt8], hash: Hash) throws {
    let context = EVP_MD_CTX_new()
    defer { EVP_MD_CTX_free(context) }
    try check(EVP_DigestVerifyInit_ex(context, nil, hash.rawValue, nil, nil, key, nil))
    try check(EVP_DigestVerify(context, signature, signature.count, message, message.count))
  }
}
