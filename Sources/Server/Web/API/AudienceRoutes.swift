import BiodAccounts
import BiodHTTPServer

extension API {
  private struct TokenRequest: Decodable { let audience: String }

  /// JWTs, and the keys that check them.
  var audiences: [Route] {
    [
      Route("POST", "/v1/tokens") {
        try .json(accounts.token(for: Audience($0.json(TokenRequest.self).audience), by: $0.requester))
      },
      Route("GET", "/.well-known/jwks.json") { _ in
        HTTPResponse(
          200, type: "application/json", body: try encodeJSON(["keys": accounts.publishedKeys()]),
          headers: [("Cache-Control", "public, max-age=\(Accounts.jwtSeconds)")])
      },
    ]
  }
}
