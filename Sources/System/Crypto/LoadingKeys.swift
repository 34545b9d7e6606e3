import BiodCCrypto

/// A large number, which is wiped when it goes.
final class Number {
  let raw: OpaquePointer

  /// Big-endian.
  init(_ bytes: [UInt8]) throws {
    guard let count = Int32(exactly: bytes.count), let raw = BN_bin2bn(bytes, count, BN_secure_new()) else {
      throw CryptoError()
    }
    BN_set_flags(raw, BN_FLG_CONSTTIME)
    self.raw = raw
  }

  deinit { BN_clear_free(raw) }

  /// What is left of this number when it is divided by one less than `prime`.
  func reduced(by prime: [UInt8]) throws -> Number {
    let (divisor, rest, context) = (try Number(prime), try Number([]), BN_CTX_secure_new())
    defer { withExtendedLifetime(divisor) { BN_CTX_free(context) } }
    try check(BN_sub_word(divisor.raw, 1))
    try check(BN_div(nil, rest.raw, raw, divisor.raw, context))
    return rest
  }
}

/// Makes a key from its parts, which go by libcrypto's names for them. The caller frees it.
func loadKey(
  _ type: String, curve: StaticString? = nil, point: [UInt8] = [], numbers: [(StaticString, Number)] = []
) throws -> OpaquePointer? {
  // The builder keeps these pointers, so they must outlast the call.
  func text(_ name: StaticString) -> UnsafePointer<CChar> {
    UnsafeRawPointer(name.utf8Start).assumingMemoryBound(to: CChar.self)
  }
  let (builder, context) = (OSSL_PARAM_BLD_new(), EVP_PKEY_CTX_new_from_name(nil, type, nil))
  defer {
    withExtendedLifetime(numbers) { OSSL_PARAM_BLD_free(builder) }
    EVP_PKEY_CTX_free(context)
  }
  if let curve { try check(OSSL_PARAM_BLD_push_utf8_string(builder, text("group"), text(curve), 0)) }
  for (name, number) in numbers { try check(OSSL_PARAM_BLD_push_BN(builder, text(name), number.raw)) }
  let parameters = try point.withUnsafeBytes { point in
    if !point.isEmpty {
      try check(OSSL_PARAM_BLD_push_octet_string(builder, text("pub"), point.baseAddress, point.count))
    }
    return OSSL_PARAM_BLD_to_param(builder)
  }
  defer { OSSL_PARAM_free(parameters) }
  var key: OpaquePointer?
  try check(EVP_PKEY_fromdata_init(context))
  try check(EVP_PKEY_fromdata(context, &key, crypto_key_pair, parameters))
  return key
}
