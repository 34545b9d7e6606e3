import BiodBase64
import BiodSodium

extension PublicKey {
  /// The key's id: its JWK thumbprint (RFC 7638), whose input is fixed to the byte.
  package var thumbprint: String {
    Base64.url.encode(
      sha256(Array(#"{"crv":"Ed25519","kty":"OKP","x":"\#(Base64.url.encode(bytes))"}"#.utf8)))
  }

  /// The members of a JSON Web Key (RFC 8037).
  package var jwk: [String: String] {
    ["kty": "OKP", "crv": "Ed25519", "alg": "EdDSA", "x": Base64.url.encode(bytes), "kid": thumbprint]
  }

  package init?(jwk: [String: String]) {
    guard jwk["crv"] == "Ed25519", let bytes = Base64.url.decode(jwk["x"] ?? "") else { return nil }
    self.init(bytes: bytes)
  }

  /// A SubjectPublicKeyInfo (RFC 8410), whose DER is a constant prefix and the key.
  package var pem: String {
    let prefix: [UInt8] = [0x30, 0x2a, 0x30, 0x05, 0x06, 0x03, 0x2b, 0x65, 0x70, 0x03, 0x21, 0x00]
    return "-----BEGIN PUBLIC KEY-----\n\(Base64.standard.encode(prefix + bytes))\n-----END PUBLIC KEY-----"
  }
}
