import BiodAccounts
import BiodHTTPServer
import FoundationEssentials

/// The JSON API. Each route decodes, makes one call and encodes; `openapi.json` describes them.
struct API: Sendable {
  private struct Token: Decodable { let token: String }
  private struct ChallengeRequest: Decodable { let device: String }
  private struct TokenRequest: Decodable { let audience: String }
  private struct NewName: Decodable { let name: String }
  private struct NewEmail: Decodable { let email: String }
  private struct Mode: Decodable { let mode: TwoStep }
  private struct Obstacle: Decodable { let obstacle: FingerObstacle }
  private struct Choice: Decodable { let choice: MethodChoice }

  private struct ProviderRequest: Decodable {
    let provider: String
    let redirect: String
    let challenge: String
  }

  private struct Event: Encodable {
    let time: String
    let type: String
    let device: String?
    let detail: String?
    let count: Int64?
  }

  let accounts: Accounts
  let providers: [Provider]

  var routes: [Route] { signingIn + session + audiences + account + general }

  private var general: [Route] {
    let policy = accounts.policy
    let info = ServerInfo(
      name: policy.name, url: policy.origins[0].description, passwordPolicy: policy.passwords,
      providers: providers.map { ServerInfo.Provider(id: $0.id, name: $0.name) }, guests: policy.allowsGuests)
    return [
      Route("GET", "/openapi.json") { _ in .json(200, bytes: PackageResources.openapi_json) },
      Route("GET", "/v1/server") { _ in try .json(info) },
    ]
  }

  private var signingIn: [Route] {
    [
      Route("POST", "/v1/accounts", status: 201, form: accounts.registrations.register),
      Route("POST", "/v1/guests", limited: true) {
        try .json(accounts.registrations.registerGuest(by: $0.requester), 201)
      },
      Route("POST", "/v1/sign-in/password", form: accounts.passwords.signIn),
      Route("POST", "/v1/challenges", limited: true) {
        let asked: ChallengeRequest = try $0.json()
        return try .json(["nonce": accounts.devices.issueChallenge(to: asked.device, by: $0.requester)], 201)
      },
      Route("POST", "/v1/sign-in/device", form: accounts.devices.signIn),
      Route("POST", "/v1/links", limited: true) { call in
        let asked: LinkRequest = try call.json()
        var requester = call.requester
        requester.knownClient = asked.knownClient
        return try asked.purpose == .join
          ? .done(accounts.invitations.requestLinkToJoin(asked.email, by: requester))
          : .done(accounts.links.request(asked.purpose, to: asked.email, by: requester))
      },
      Route("POST", "/v1/sign-in/link", form: accounts.links.signIn),
      Route("POST", "/v1/sign-in/reset", form: accounts.links.resetPassword),
      Route("POST", "/v1/provider-visits", limited: true) { call in
        let asked: ProviderRequest = try call.json()
        // Only to this machine's own app (RFC 8252, section 7.3).
        guard let origin = Origin(of: asked.redirect), Origin.isLoopback(origin.host),
          asked.redirect.utf8.count <= 256,
          !asked.redirect.contains("?"), !asked.redirect.contains("#"), asked.challenge.utf8.count == 43
        else {
          throw Problem(
            .invalidFields, "redirect must be a loopback URL with no query, and challenge an S256 hash.")
        }
        let provider = try providers.named(asked.provider)
        try provider.requireReachable()
        let ticket = try accounts.providerSignIns.prepare(
          with: provider.id, .app(redirect: asked.redirect, challenge: asked.challenge), by: call.requester)
        return try .json(["url": "\(accounts.policy.origins[0])/auth/\(provider.id)?app=\(ticket)"], 201)
      },
      Route("POST", "/v1/sign-in/provider", form: accounts.providerSignIns.signIn),
    ]
  }

  private var session: [Route] {
    [
      Route("GET", "/v1/session") { .json(200, bytes: try accounts.sessions.checkToken($0.requester)) },
      Route("DELETE", "/v1/session") {
        try .done(accounts.sessions.signOut($0.requester, timedOut: $0.query("reason") == "idle"))
      },
      Route("POST", "/v1/session/refresh") {
        try .json(accounts.grants.refresh($0.json(), by: $0.requester))
      },
      Route("POST", "/v1/session/screen") {
        try .done(accounts.sessions.noteScreen($0.json(), by: $0.requester))
      },
      Route("POST", "/v1/session/resume") { try .json(accounts.sessions.resume($0.requester)) },
      Route("GET", "/v1/sessions") { try .json(accounts.overviews.sessions($0.requester)) },
      Route("DELETE", "/v1/sessions/{id}") { try .done(accounts.sessions.revoke($0.id, by: $0.requester)) },
    ]
  }

  /// JWTs, and the keys that check them.
  private var audiences: [Route] {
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

  private var account: [Route] {
    [
      Route("DELETE", "/v1/account") {
        try .done(
          accounts.changes.deleteOwnAccount(
            setupFailed: $0.query("reason") == "setup-failed", by: $0.requester))
      },
      Route("POST", "/v1/account/upgrade", form: accounts.registrations.upgrade),
      Route("PUT", "/v1/account/name") {
        try .json(accounts.changes.changeName(to: $0.json(NewName.self).name, by: $0.requester))
      },
      Route("POST", "/v1/account/email", limited: true) {
        try .done(accounts.changes.requestEmailChange(to: $0.json(NewEmail.self).email, by: $0.requester))
      },
      Route("POST", "/v1/account/email/undo", limited: true) {
        try .json(accounts.emailUndo.undoChange(token: $0.json(Token.self).token, by: $0.requester))
      },
      Route("PUT", "/v1/account/password", form: accounts.passwords.changePassword),
      Route("DELETE", "/v1/account/password") {
        try .json(accounts.passwords.removePassword(by: $0.requester))
      },
      Route("PUT", "/v1/account/two-step") {
        try .json(accounts.passwords.setTwoStep($0.json(Mode.self).mode, by: $0.requester))
      },
      Route("PUT", "/v1/account/choice") {
        try .done(accounts.devices.recordChoice($0.json(Choice.self).choice, by: $0.requester))
      },
      Route("POST", "/v1/account/obstacle") {
        try .done(accounts.devices.recordObstacle($0.json(Obstacle.self).obstacle, by: $0.requester))
      },
      Route("POST", "/v1/account/verification") {
        try .done(accounts.changes.resendVerification(by: $0.requester))
      },
      Route("PUT", "/v1/account/verification", limited: true) {
        try .json(accounts.changes.verifyEmail(token: $0.json(Token.self).token, by: $0.requester))
      },
      Route("GET", "/v1/account/history") { call in
        try .json(
          accounts.overviews.history(call.requester).map {
            Event(
              time: $0.event.time.universal, type: $0.event.type,
              device: $0.event.device.isEmpty ? nil : $0.event.device, detail: $0.event.detail,
              count: $0.count > 1 ? $0.count : nil)
          })
      },
      Route("DELETE", "/v1/providers/{id}") {
        try .json(accounts.identities.disconnect(provider: $0.id, by: $0.requester))
      },
      Route("GET", "/v1/passkeys") { try .json(accounts.overviews.passkeys($0.requester)) },
      Route("DELETE", "/v1/passkeys/{id}") { try .done(accounts.passkeys.revoke($0.id, by: $0.requester)) },
      Route("GET", "/v1/devices") { try .json(accounts.overviews.devices($0.requester)) },
      Route("POST", "/v1/devices") { try .json(accounts.devices.add($0.json(), by: $0.requester), 201) },
      Route("DELETE", "/v1/devices/{id}") { try .done(accounts.devices.revoke($0.id, by: $0.requester)) },
    ]
  }

  private static func cacheable(_ value: some Encodable) throws -> HTTPResponse {
    HTTPResponse(
      200, type: "application/json", body: try encodeJSON(value),
      headers: [("Cache-Control", "public, max-age=\(AudienceTokens.jwtSeconds)")])
  }

  static func explain(_ problem: Problem) -> HTTPResponse {
    var response = HTTPResponse(
      problem.status, type: "application/problem+json",
      body: (try? encodeJSON(ProblemDetails(problem))) ?? [],
      headers: [("Cache-Control", "no-store")])
    if problem.status == 401 { response.headers.append(("WWW-Authenticate", "Bearer")) }
    if let seconds = problem.retryAfter { response.headers.append(("Retry-After", String(seconds))) }
    return response
  }
}
