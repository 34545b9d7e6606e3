import BiodAccounts
import BiodHTTPServer

extension API {
  private struct TokenRequest: Decodable { let audience: String }

  /// JWTs, and the keys that check them.
  var audiences: [Route] {
    [
      Route("POST", "/v1/tokens") {
        try .json(
          accounts.audienceTokens.issue(for: Audience($0.json(TokenRequest.self).audience), by: $0.requester))
      },
      Route("GET", "/.well-known/jwks.json") { _ in
        try Self.cacheable(["keys": accounts.audienceTokens.publishedKeys()])
      },
      // Only as much as a library needs to find the keys: this server is no OpenID provider.
      Route("GET", "/.well-known/openid-configuration") { _ in
        let issuer = accounts.policy.origins[0].description
        return try Self.cacheable(["issuer": issuer, "jwks_uri": issuer + "/.well-known/jwks.json"])
      },
    ]
  }

  private static func cacheable(_ value: some Encodable) throws -> HTTPResponse {
    HTTPResponse(
      200, type: "application/json", body: try encodeJSON(value),
      headers: [("Cache-Control", "public, max-age=\(AudienceTokens.jwtSeconds)")])
  }
}
