import BiodAccounts
import BiodHTTPServer
import FoundationEssentials

/// The JSON API. Each route decodes, makes one call and encodes; `openapi.json` describes them.
struct API: Sendable {
  private struct Token: Decodable { let token: String }
  private struct ChallengeRequest: Decodable { let device: String }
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
    let info = ServerInfo(
      name: accounts.policy.name, url: accounts.policy.origins[0].description,
      passwordPolicy: accounts.policy.passwords,
      providers: providers.map { ServerInfo.Provider(id: $0.id, name: $0.name) },
      guests: accounts.policy.allowsGuests)
    return [
      Route("GET", "/openapi.json") { _ in .json(200, bytes: PackageResources.openapi_json) },
      Route("GET", "/v1/server") { _ in try .json(info) },
    ]
  }

  private var signingIn: [Route] {
    [
      Route("POST", "/v1/accounts", limited: true) {
        try .json(accounts.registrations.register($0.json(), by: $0.requester), 201)
      },
      Route("POST", "/v1/guests", limited: true) {
        try .json(accounts.registrations.registerGuest(by: $0.requester), 201)
      },
      Route("POST", "/v1/sign-in/password", limited: true) {
        try .json(accounts.passwords.signIn($0.json(), by: $0.requester))
      },
      Route("POST", "/v1/challenges", limited: true) {
        try .json(
          [
            "nonce": accounts.devices.issueChallenge(
              to: $0.json(ChallengeRequest.self).device, by: $0.requester)
          ], 201)
      },
      Route("POST", "/v1/sign-in/device", limited: true) {
        try .json(accounts.devices.signIn($0.json(), by: $0.requester))
      },
      Route("POST", "/v1/links", limited: true) { call in
        let asked: LinkRequest = try call.json()
        var requester = call.requester
        requester.knownClient = asked.knownClient
        return try .done {
          try asked.purpose == .join
            ? accounts.invitations.requestLinkToJoin(asked.email, by: requester)
            : accounts.links.request(asked.purpose, to: asked.email, by: requester)
        }
      },
      Route("POST", "/v1/sign-in/link", limited: true) {
        try .json(accounts.links.signIn($0.json(), by: $0.requester))
      },
      Route("POST", "/v1/sign-in/reset", limited: true) {
        try .json(accounts.links.resetPassword($0.json(), by: $0.requester))
      },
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
      Route("POST", "/v1/sign-in/provider", limited: true) {
        try .json(accounts.providerSignIns.signIn($0.json(), by: $0.requester))
      },
    ]
  }

  private var session: [Route] {
    [
      Route("GET", "/v1/session") { .json(200, bytes: try accounts.sessions.checkToken($0.requester)) },
      Route("DELETE", "/v1/session") { call in
        try .done { try accounts.sessions.signOut(call.requester, timedOut: call.query("reason") == "idle") }
      },
      Route("POST", "/v1/session/refresh") { call in
        let asked: Refresh = try call.json()
        return try .json(
          accounts.grants.refresh(
            asked.refreshToken, activeMeanwhile: asked.activeMeanwhile == true, by: call.requester))
      },
      Route("POST", "/v1/session/screen") { call in
        try .done { try accounts.sessions.noteScreen(call.json(), by: call.requester) }
      },
      Route("POST", "/v1/session/resume") { try .json(accounts.sessions.resume($0.requester)) },
      Route("GET", "/v1/sessions") { try .json(accounts.overviews.sessions($0.requester)) },
      Route("DELETE", "/v1/sessions/{id}") { call in
        try .done { try accounts.sessions.revoke(call.id, by: call.requester) }
      },
    ]
  }

  private var account: [Route] {
    [
      Route("DELETE", "/v1/account") { call in
        try .done {
          try accounts.changes.deleteOwnAccount(
            setupFailed: call.query("reason") == "setup-failed", by: call.requester)
        }
      },
      Route("POST", "/v1/account/upgrade", limited: true) {
        try .json(accounts.registrations.upgrade($0.json(), by: $0.requester))
      },
      Route("PUT", "/v1/account/name") {
        try .json(accounts.changes.changeName(to: $0.json(NewName.self).name, by: $0.requester))
      },
      Route("POST", "/v1/account/email", limited: true) { call in
        try .done {
          try accounts.changes.requestEmailChange(to: call.json(NewEmail.self).email, by: call.requester)
        }
      },
      Route("POST", "/v1/account/email/undo", limited: true) {
        try .json(accounts.emailUndo.undoChange(token: $0.json(Token.self).token, by: $0.requester))
      },
      Route("PUT", "/v1/account/password", limited: true) {
        try .json(accounts.passwords.changePassword($0.json(), by: $0.requester))
      },
      Route("DELETE", "/v1/account/password") {
        try .json(accounts.passwords.removePassword(by: $0.requester))
      },
      Route("PUT", "/v1/account/two-step") {
        try .json(accounts.passwords.setTwoStep($0.json(Mode.self).mode, by: $0.requester))
      },
      Route("PUT", "/v1/account/choice") { call in
        try .done { try accounts.devices.recordChoice(call.json(Choice.self).choice, by: call.requester) }
      },
      Route("POST", "/v1/account/obstacle") { call in
        try .done {
          try accounts.devices.recordObstacle(call.json(Obstacle.self).obstacle, by: call.requester)
        }
      },
      Route("POST", "/v1/account/verification") { call in
        try .done { try accounts.changes.resendVerification(by: call.requester) }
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
      Route("DELETE", "/v1/passkeys/{id}") { call in
        try .done { try accounts.passkeys.revoke(call.id, by: call.requester) }
      },
      Route("GET", "/v1/devices") { try .json(accounts.overviews.devices($0.requester)) },
      Route("POST", "/v1/devices") { try .json(accounts.devices.add($0.json(), by: $0.requester), 201) },
      Route("DELETE", "/v1/devices/{id}") { call in
        try .done { try accounts.devices.revoke(call.id, by: call.requester) }
      },
    ]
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
