import BiodCJOSE
import Glibc

/// Signed tokens, through libjose.
package enum JOSE {
  /// The payload of a compact JWS, still in base64url, if a key in the JWK Set has signed it. Only public
  /// keys are tried, so a token cannot pick an algorithm that takes one for a shared secret.
  package static func payload(of compact: String, signedByOneOf keySet: [UInt8]) -> String? {
    let parts = compact.split(separator: ".", omittingEmptySubsequences: false).map(String.init)
    guard parts.count == 3, !compact.utf8.contains(0) else { return nil }
    let token = object(["protected": parts[0], "payload": parts[1], "signature": parts[2]])
    let set = parse(keySet)
    let quiet = jose_cfg()
    defer {
      json_decref(token)
      json_decref(set)
      jose_cfg_decref(quiet)
    }
    jose_cfg_set_err_func(quiet, { _, _, _, _, _, _ in }, nil)
    let keys = json_object_get(set, "keys")
    let isSigned = (0..<json_array_size(keys)).contains { index in
      let key = json_array_get(keys, index)
      return ["RSA", "EC"].contains(text(key, "kty")) && jose_jws_ver(quiet, token, nil, key, true)
    }
    return isSigned ? parts[1] : nil
  }

  /// A compact JWS of a payload in base64url. Nil unless `pem` is a P-256 private key.
  package static func signES256(_ payload: String, keyID: String, pem: [UInt8]) -> String? {
    let key = pem.withUnsafeBytes { bytes in
      let source = BIO_new_mem_buf(bytes.baseAddress, Int32(clamping: bytes.count))
      defer { BIO_free(source) }
      return PEM_read_bio_PrivateKey(source, nil, { _, _, _, _ in 0 }, nil)
    }
    defer { EVP_PKEY_free(key) }
    guard key != nil, let jwk = jose_openssl_jwk_from_EVP_PKEY(nil, key) else { return nil }
    defer { json_decref(jwk) }
    return text(jwk, "crv") == "P-256"
      ? sign(payload, header: ["alg": "ES256", "kid": keyID], with: jwk) : nil
  }

  static func sign(_ payload: String, header: [String: String], with key: UnsafePointer<json_t>?) -> String? {
    let (token, signature) = (object(["payload": payload]), object([:]))
    defer { for value in [token, signature] { json_decref(value) } }
    json_object_set_new(signature, "protected", object(header))
    guard jose_jws_sig(nil, token, signature, key) else { return nil }
    return ["protected", "payload", "signature"].compactMap { text(token, $0) }.joined(separator: ".")
  }

  static func parse(_ json: [UInt8]) -> UnsafeMutablePointer<json_t>? {
    json_loadb(json.map(CChar.init(truncatingIfNeeded:)), json.count, 0, nil)
  }

  static func object(_ members: [String: String]) -> UnsafeMutablePointer<json_t>? {
    let object = json_object()
    for (name, value) in members { json_object_set_new(object, name, json_string(value)) }
    return object
  }

  static func text(_ object: UnsafePointer<json_t>?, _ name: String) -> String? {
    json_string_value(json_object_get(object, name)).map { String(cString: $0) }
  }
}
