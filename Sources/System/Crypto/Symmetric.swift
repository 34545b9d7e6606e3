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

/// Only to find a name among those that OpenSSH has hashed in `known_hosts`.
package func hmacSHA1(_ message: [UInt8], key: [UInt8]) -> [UInt8] {
  var digest = [UInt8](repeating: 0, count: 20)
  return HMAC(EVP_sha1(), key, Int32(clamping: key.count), message, message.count, &digest, nil) == nil
    ? [] : digest
}
