import BiodAccounts
import BiodBase64
import BiodCurl
import BiodJOSE
import BiodPosix
import BiodTextFormats
import FoundationEssentials

/// An OpenID Connect provider, found by discovery and used by the code flow with PKCE.
final class Provider: Sendable {
  /// Why a provider's answer was not taken. It is for the audit log, and quotes nothing of the answer.
  struct Rejection: Error, CustomStringConvertible {
    let description: String
  }

  private struct Discovery: Decodable, Sendable {
    let issuer: String
    let authorizationEndpoint: String
    let tokenEndpoint: String
    let jwksUri: String
    let userinfoEndpoint: String?
    let tokenEndpointAuthMethodsSupported: [String]?
  }

  private struct Tokens: Decodable {
    let idToken: String
    let accessToken: String?
  }

  private static let presets = [
    "google": ("Google", "https://accounts.google.com"), "apple": ("Apple", "https://appleid.apple.com"),
  ]
  /// In seconds. It leaves most of the five minutes for the change that takes a recent sign-in.
  private static let maxAge = 60
  private static let usualReturnDays = 7
  private static let cacheSeconds: Int64 = 3600
  private static let oneTenant = """
    one tenant's URL, https://login.microsoftonline.com/TENANT-ID/v2.0. With /common, /organizations or /consumers, \
    tokens name another issuer, and anyone who makes a tenant could sign in
    """

  let id: String
  let name: String
  let rule: ProviderRule
  private let issuer: String
  /// For its button, in SVG.
  let logo: [UInt8]?
  /// If not, a sign-in for which it was told to ask afresh is taken to be fresh.
  private let sendsAuthTime: Bool
  private let clientID: String
  private let secret: ClientSecret
  private let callback: String
  private let clock: @Sendable () -> Timestamp
  private let cache = Lock<(discovery: Discovery, keys: [UInt8], until: Timestamp)?>(nil)

  init(_ section: ServerSettings.Section, origin: Origin, clock: @escaping @Sendable () -> Timestamp) throws {
    id = String(section.title.drop { $0 != " " }.dropFirst())
    name = section["name"] ?? Self.presets[id]?.0 ?? id.prefix(1).uppercased() + id.dropFirst()
    let given = try section.value("issuer", "an https URL") { Origin(of: $0) == nil ? nil : $0 }
    issuer = try (given ?? Self.presets[id]?.1 ?? section.required("issuer")).withoutFinalSlash
    _ = try section.value("issuer", Self.oneTenant) { Self.isForManyTenants($0) ? nil : $0 }
    let returnDays =
      try section["return-days"]?.lowercased() == "never"
      ? nil
      : section.value("return-days", "a number from 1 to 3650, or never") {
        Int($0).flatMap { (1...3650).contains($0) ? $0 : nil }
      } ?? Self.usualReturnDays
    logo = try section.value("logo", "the path of an .svg file") {
      $0.lowercased().hasSuffix(".svg") ? $0 : nil
    }
    .map { try ServerSettings.read($0, namedBy: "logo") }
    rule = ProviderRule(
      name: name, issuer: issuer, allowsLinks: try section.flag("email-links") ?? false,
      returnDays: returnDays)
    sendsAuthTime =
      try section.flag("sends-auth-time") ?? !Self.presets.values.contains { [issuer] in $0.1 == issuer }
    clientID = try section.required("client-id")
    secret = try ClientSecret(section, isSigned: id == "apple")
    callback = "\(origin)/callback/\(id)"
    self.clock = clock
  }

  /// Apple posts its answer whenever a name or email is asked for.
  var postsAnswer: Bool { isApple }

  private var isApple: Bool { id == "apple" }
  private var isGoogle: Bool { issuer == Self.presets["google"]?.1 }

  /// Call this first, so that an outage neither stores a sign-in nor spends a ticket.
  func requireReachable() throws { _ = try known() }

  /// Where to send the browser.
  func url(for attempt: ProviderSignIn, state: String) throws -> String {
    let endpoint = try known().discovery.authorizationEndpoint
    var query = [
      "response_type": "code", "client_id": clientID, "redirect_uri": callback, "state": state,
      "nonce": attempt.nonce,
      "scope": isApple ? "openid email name" : "openid email profile",
      "code_challenge": pkceChallenge(of: attempt.verifier), "code_challenge_method": "S256",
    ]
    if postsAnswer { query["response_mode"] = "form_post" }
    // Google sends it only to those who ask, and have turned it on in its console.
    if id == "google", sendsAuthTime { query["claims"] = #"{"id_token":{"auth_time":{"essential":true}}}"# }
    // Apple always asks, and Google does not take "login".
    if attempt.needsFreshProof, !isApple {
      (query["max_age"], query["prompt"]) = ("\(Self.maxAge)", isGoogle ? "select_account" : "login")
    }
    return endpoint + (endpoint.contains("?") ? "&" : "?") + Form.encode(query)
  }

  /// Trades the code, and checks the ID token. `user` is the JSON that Apple posts, the first time only.
  func identity(code: String, user: String?, after attempt: ProviderSignIn) throws -> Identity {
    let (discovery, keys) = try known()
    let tokens = try exchange(code, verifier: attempt.verifier, discovery)
    // If no key that we have fits, the provider may have rotated them.
    guard
      let payload = try JOSE.payload(of: tokens.idToken, signedByOneOf: keys)
        ?? JOSE.payload(of: tokens.idToken, signedByOneOf: fetch().keys)
    else { throw Rejection(description: "the ID token's signature or algorithm") }
    var claims: Claims = try Self.decode(Base64.url.decode(payload) ?? [], "ID token")
    // Google may leave the scheme off its own name.
    let issuers = [discovery.issuer] + (isGoogle ? ["accounts.google.com"] : [])
    try claims.check(issuers: issuers, audience: clientID, nonce: attempt.nonce, at: clock())
    if claims.needsUserInfo, let endpoint = discovery.userinfoEndpoint, let token = tokens.accessToken {
      do {
        try claims.add(
          userInfo: Self.decode(request("GET", endpoint, ["Authorization": "Bearer \(token)"]), "user info"))
      } catch {
        guard claims.email != nil else { throw error }
        JournalEntry.failure("provider \(id)", error)  // The email stays unverified.
      }
    }
    return Identity(
      Identity.Name(provider: id, issuer: discovery.issuer, subject: claims.sub), email: claims.email,
      isEmailVerified: claims.isEmailVerified(byGoogle: isGoogle),
      fullName: claims.name ?? user.flatMap(Claims.name(inAppleUser:)),
      proved: proved(by: claims, after: attempt),
      isPersonal: (isApple || isGoogle || id == "google") && !claims.isOfOrganization)
  }

  private func proved(by claims: Claims, after attempt: ProviderSignIn) -> Timestamp? {
    if let proved = claims.proved(at: clock()) { return proved }
    guard attempt.needsFreshProof || isApple else { return nil }
    guard sendsAuthTime else { return clock() }
    let advice =
      "it sent no auth_time, so the sign-in is not recent; if it never does, set sends-auth-time = no"
    JournalEntry.failure("provider \(id)", Rejection(description: advice))
    return nil
  }

  private func exchange(_ code: String, verifier: String, _ discovery: Discovery) throws -> Tokens {
    var form = [
      "grant_type": "authorization_code", "code": code, "redirect_uri": callback, "code_verifier": verifier,
    ]
    var headers = ["Content-Type": "application/x-www-form-urlencoded"]
    let secret = try secret.text(for: clientID, audience: discovery.issuer, at: clock())
    if !isApple, discovery.tokenEndpointAuthMethodsSupported?.contains("client_secret_basic") ?? true {
      headers["Authorization"] =
        "Basic " + Base64.standard.encode(Array("\(Form.escape(clientID)):\(Form.escape(secret))".utf8))
    } else {
      (form["client_id"], form["client_secret"]) = (clientID, secret)
    }
    return try Self.decode(
      request("POST", discovery.tokenEndpoint, headers, body: Form.encode(form)), "token response")
  }

  private func known() throws -> (discovery: Discovery, keys: [UInt8]) {
    guard let cached = cache.withLock({ $0 }), clock() < cached.until else { return try fetch() }
    return (cached.discovery, cached.keys)
  }

  private func fetch() throws -> (discovery: Discovery, keys: [UInt8]) {
    do {
      let discovery: Discovery = try Self.decode(
        request("GET", issuer + "/.well-known/openid-configuration"), "discovery document")
      guard discovery.issuer.withoutFinalSlash == issuer, Origin(of: discovery.authorizationEndpoint) != nil
      else {
        throw Rejection(description: "the discovery document names another issuer, or an unsafe endpoint")
      }
      let keys = try request("GET", discovery.jwksUri)
      cache.withLock { $0 = (discovery, keys, clock().adding(seconds: Self.cacheSeconds)) }
      return (discovery, keys)
    } catch let rejection as Rejection {
      throw unreachable(rejection)
    }
  }

  private func request(
    _ method: String, _ url: String, _ headers: [String: String] = [:], body: String? = nil
  ) throws -> [UInt8] {
    guard Origin(of: url) != nil else { throw Rejection(description: "an endpoint is not https") }
    let answer: (status: Int, body: [UInt8])
    do {
      answer = try HTTPClient.send(
        method, url, headers: headers.merging(["Accept": "application/json"]) { own, _ in own }, body: body,
        timeout: .seconds(8))
    } catch { throw unreachable(error) }
    guard answer.status == 200 else {
      throw Rejection(description: "the provider answered a \(method) with status \(answer.status)")
    }
    return answer.body
  }

  private func unreachable(_ cause: any Error) -> Problem {
    JournalEntry.failure("provider \(id)", cause)
    return Problem(.unavailable, "\(name) cannot be reached just now. Try again, or sign in another way.")
  }

  private static func decode<Value: Decodable>(_ bytes: [UInt8], _ what: String) throws -> Value {
    let decoder = JSONDecoder()
    decoder.keyDecodingStrategy = .convertFromSnakeCase
    guard let value = try? decoder.decode(Value.self, from: Data(bytes)) else {
      throw Rejection(description: "a malformed \(what)")
    }
    return value
  }

  /// Microsoft's, in any of its clouds.
  private static func isForManyTenants(_ issuer: String) -> Bool {
    let parts = issuer.lowercased().split(separator: "/").dropFirst()
    guard let host = parts.first, let tenant = parts.dropFirst().first else { return false }
    return ["common", "organizations", "consumers"].contains(tenant)
      && (parts.last == "v2.0" || host.contains("microsoft") || host.hasSuffix(".windows.net"))
  }
}

extension [Provider] {
  func named(_ id: String) throws(Problem) -> Provider {
    guard let provider = first(where: { $0.id == id }) else {
      throw Problem(
        .notFound,
        "This server has no such provider. It has: \(isEmpty ? "none" : map(\.id).joined(separator: ", ")).")
    }
    return provider
  }
}
