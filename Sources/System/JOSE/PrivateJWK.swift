import BiodCJOSE
import Glibc

/// A private JSON Web Key (RFC 7517) that signs JWTs with ES256 or RS256.
package struct PrivateJWK: Sendable {
  /// libjose refused: the key is not valid, or memory has run out.
  package struct Failure: Error {}

  /// All of it, to be stored.
  package let json: [UInt8]
  /// Its public members, with its thumbprint (RFC 7638) as `kid`.
  package let publicMembers: [String: String]

  /// A new key. One for RS256 has 2048 bits.
  package init(algorithm: String) throws(Failure) {
    let key = JOSE.object(["alg": algorithm])
    defer { json_decref(key) }
    guard jose_jwk_gen(nil, key), let text = json_dumps(key, 0) else { throw Failure() }
    defer { free(text) }
    try self.init(json: Array(String(cString: text).utf8))
  }

  package init(json: [UInt8]) throws(Failure) {
    let key = JOSE.parse(json)
    let thumbprint = key.flatMap { jose_jwk_thp(nil, $0, "S256") }
    defer { for value in [key, thumbprint] { json_decref(value) } }
    guard let id = json_string_value(thumbprint) else { throw Failure() }
    var members = ["kid": String(cString: id)]
    for name in ["kty", "alg", "crv", "x", "y", "n", "e"] { members[name] = JOSE.text(key, name) }
    (self.json, publicMembers) = (json, members)
  }

  /// A compact JWS of a payload in base64url.
  package func jwt(payload: String) throws(Failure) -> String {
    let key = JOSE.parse(json)
    defer { json_decref(key) }
    var header = publicMembers.filter { ["alg", "kid"].contains($0.key) }
    header["typ"] = "JWT"
    guard let token = JOSE.sign(payload, header: header, with: key) else { throw Failure() }
    return token
  }
}
