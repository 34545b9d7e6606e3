import BiodCCrypto

/// AES-256-CBC over whole blocks, with no padding.
package func aesCBC(_ input: [UInt8], key: [UInt8], iv: [UInt8], encrypting: Bool) throws -> [UInt8] {
  guard key.count == 32, iv.count == 16, input.count.isMultiple(of: 16) else { throw CryptoError() }
  let context = EVP_CIPHER_CTX_new()
  defer { EVP_CIPHER_CTX_free(context) }
  var (output, count) = ([UInt8](repeating: 0, count: input.count), Int32(0))
  try check(EVP_CipherInit_ex(context, EVP_aes_256_cbc(), nil, key, iv, encrypting ? 1 : 0))
  try check(EVP_CIPHER_CTX_set_padding(context, 0))
  try check(EVP_CipherUpdate(context, &output, &count, input, Int32(clamping: input.count)))
  return output
}

package func hmacSHA256(_ message: [UInt8], key: [UInt8]) throws -> [UInt8] {
  var digest = [UInt8](repeating: 0, count: 32)
  try check(HMAC(EVP_sha256(), key, Int32(key.count), message, message.count, &digest, nil) == nil ? 0 : 1)
  return digest
}

/// 32 bytes of HKDF-SHA-256 (RFC 5869).
package func hkdfSHA256(_ secret: [UInt8], salt: [UInt8] = [], info: String) throws -> [UInt8] {
  let context = EVP_PKEY_CTX_new_from_name(nil, "HKDF", nil)
  defer { EVP_PKEY_CTX_free(context) }
  var (key, count) = ([UInt8](repeating: 0, count: 32), 32)
  try check(EVP_PKEY_derive_init(context))
  try check(EVP_PKEY_CTX_set_hkdf_md(context, EVP_sha256()))
  try check(EVP_PKEY_CTX_set1_hkdf_key(context, secret, Int32(secret.count)))
  if !salt.isEmpty { try check(EVP_PKEY_CTX_set1_hkdf_salt(context, salt, Int32(salt.count))) }
  try check(EVP_PKEY_CTX_add1_hkdf_info(context, info, Int32(info.utf8.count)))
  try check(EVP_PKEY_derive(context, &key, &count))
  return key
}
