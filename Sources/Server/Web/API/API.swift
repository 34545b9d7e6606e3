import BiodAccounts
import BiodHTTPServer
import FoundationEssentials

/// The JSON API. Each route decodes, calls `Accounts` and encodes; `openapi.json` describes them.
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
  let name: String

  var routes: [Route] { signingIn + session + audiences + account + general }

  private var general: [Route] {
    let info = ServerInfo(
      name: name, url: accounts.policy.origins[0].description, passwordPolicy: accounts.policy.passwords,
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
        try .json(accounts.register($0.json(), by: $0.requester), 201)
      },
      Route("POST", "/v1/guests", limited: true) { try .json(accounts.registerGuest(by: $0.requester), 201) },
      Route("POST", "/v1/sign-in/password", limited: true) {
        try .json(accounts.signIn($0.json(PasswordSignIn.self), by: $0.requester))
      },
      Route("POST", "/v1/challenges", limited: true) {
        try .json(
          ["nonce": accounts.challenge(device: $0.json(ChallengeRequest.self).device, by: $0.requester)], 201)
      },
      Route("POST", "/v1/sign-in/device", limited: true) {
        try .json(accounts.signIn($0.json(DeviceProof.self), by: $0.requester))
      },
      Route("POST", "/v1/links", limited: true) { call in
        let asked: LinkRequest = try call.json()
        var requester = call.requester
        requester.knownClient = asked.knownClient
        return try .done { try accounts.requestLink(asked.purpose, to: asked.email, by: requester) }
      },
      Route("POST", "/v1/sign-in/link", limited: true) {
        try .json(accounts.signIn($0.json(LinkSignIn.self), by: $0.requester))
      },
      Route("POST", "/v1/sign-in/reset", limited: true) {
        try .json(accounts.resetPassword($0.json(), by: $0.requester))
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
        let ticket = try accounts.prepareSignIn(
          with: provider.id, .app(redirect: asked.redirect, challenge: asked.challenge), by: call.requester)
        return try .json(["url": "\(accounts.policy.origins[0])/auth/\(provider.id)?app=\(ticket)"], 201)
      },
      Route("POST", "/v1/sign-in/provider", limited: true) {
        try .json(accounts.signIn($0.json(ProviderCode.self), by: $0.requester))
      },
    ]
  }

  private var session: [Route] {
    [
      Route("GET", "/v1/session") { .json(200, bytes: try accounts.check($0.requester)) },
      Route("DELETE", "/v1/session") { call in
        try .done { try accounts.signOut(call.requester, timedOut: call.query("reason") == "idle") }
      },
      Route("POST", "/v1/session/refresh") { call in
        let asked: Refresh = try call.json()
        return try .json(
          accounts.refresh(
            asked.refreshToken, activeMeanwhile: asked.activeMeanwhile == true, by: call.requester))
      },
      Route("POST", "/v1/session/screen") { call in
        try .done { try accounts.noteScreen(call.json(), by: call.requester) }
      },
      Route("POST", "/v1/session/resume") { try .json(accounts.resume($0.requester)) },
      Route("GET", "/v1/sessions") { try .json(accounts.sessions($0.requester)) },
      Route("DELETE", "/v1/sessions/{id}") { call in
        try .done { try accounts.revokeSession(call.id, by: call.requester) }
      },
    ]
  }

  private var account: [Route] {
    [
      Route("DELETE", "/v1/account") { call in
        try .done {
          try accounts.deleteOwnAccount(
            setupFailed: call.query("reason") == "setup-failed", by: call.requester)
        }
      },
      Route("POST", "/v1/account/upgrade", limited: true) {
        try .json(accounts.upgrade($0.json(), by: $0.requester))
      },
      Route("PUT", "/v1/account/name") {
        try .json(accounts.changeName(to: $0.json(NewName.self).name, by: $0.requester))
      },
      Route("POST", "/v1/account/email", limited: true) { call in
        try .done { try accounts.requestEmailChange(to: call.json(NewEmail.self).email, by: call.requester) }
      },
      Route("POST", "/v1/account/email/undo", limited: true) {
        try .json(EmailUndo(accounts).undo(token: $0.json(Token.self).token, by: $0.requester))
      },
      Route("PUT", "/v1/account/password", limited: true) {
        try .json(accounts.changePassword($0.json(), by: $0.requester))
      },
      Route("DELETE", "/v1/account/password") { try .json(accounts.removePassword(by: $0.requester)) },
      Route("PUT", "/v1/account/two-step") {
        try .json(accounts.setTwoStep($0.json(Mode.self).mode, by: $0.requester))
      },
      Route("PUT", "/v1/account/choice") { call in
        try .done { try accounts.recordChoice(call.json(Choice.self).choice, by: call.requester) }
      },
      Route("POST", "/v1/account/obstacle") { call in
        try .done { try accounts.recordObstacle(call.json(Obstacle.self).obstacle, by: call.requester) }
      },
      Route("POST", "/v1/account/verification") { call in
        try .done { try accounts.resendVerification(by: call.requester) }
      },
      Route("PUT", "/v1/account/verification", limited: true) {
        try .json(accounts.verifyEmail(token: $0.json(Token.self).token, by: $0.requester))
      },
      Route("GET", "/v1/account/history") { call in
        try .json(
          accounts.history(call.requester).map {
            Event(
              time: $0.event.time.universal, type: $0.event.type,
              device: $0.event.device.isEmpty ? nil : $0.event.device, detail: $0.event.detail,
              count: $0.count > 1 ? $0.count : nil)
          })
      },
      Route("DELETE", "/v1/providers/{id}") {
        try .json(accounts.disconnect(provider: $0.id, by: $0.requester))
      },
      Route("GET", "/v1/passkeys") { try .json(accounts.passkeys($0.requester)) },
      Route("DELETE", "/v1/passkeys/{id}") { call in
        try .done { try accounts.revokePasskey(call.id, by: call.requester) }
      },
      Route("GET", "/v1/devices") { try .json(accounts.devices($0.requester)) },
      Route("POST", "/v1/devices") { try .json(accounts.addDevice($0.json(), by: $0.requester), 201) },
      Route("DELETE", "/v1/devices/{id}") { call in
        try .done { try accounts.revokeDevice(call.id, by: call.requester) }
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
