import BiodBase64
import BiodSodium

extension SigningKey {
  /// A compact JWS (RFC 7515) of these claims in JSON, signed with EdDSA (RFC 8037).
  package func jwt(claims: [UInt8]) -> String {
    let header = #"{"alg":"EdDSA","typ":"JWT","kid":"\#(publicKey.thumbprint)"}"#
    let body = Base64.url.encode(Array(header.utf8)) + "." + Base64.url.encode(claims)
    return body + "." + Base64.url.encode(sign(Array(body.utf8)))
  }
}
