import BiodAccounts
import BiodBase64
import BiodHTTPServer
import BiodSodium
import BiodTextFormats

/// One request from a browser: its cookies, what it has typed, and what went wrong with that.
struct Browser {
  enum Cookie: String {
    case session = "biod-session"
    /// A random value that each form must repeat. Another site can send the cookie, but cannot read it.
    case form = "biod-form"
    /// Ties a provider's answer to the browser that set out.
    case providerState = "biod-visit"
    /// Says that this browser has signed in before. It outlasts signing out, and lets nobody in.
    case knownClient = "biod-known"

    /// The prefix stops a sibling host from planting a cookie.
    func name(isTLS: Bool) -> String { (isTLS ? "__Host-" : "") + rawValue }

    /// Nil for as long as the browser runs.
    fileprivate var seconds: Int? { [.providerState: 600, .knownClient: 365 * 86400][self] }
  }

  let call: Call
  let formToken: String
  var problem: Problem?
  private let fields: [String: String]
  private let isTLS: Bool
  private var outgoing: [(String, String)] = []

  init(_ call: Call, isTLS: Bool) throws(Problem) {
    guard let fields = Form.decode(try call.body(), allowed: TextLimits.allow(name:value:)) else {
      throw Problem(.invalidRequest, "The form could not be read. Go back, and try again.")
    }
    (self.call, self.fields, self.isTLS) = (call, fields, isTLS)
    let known = call.request.cookie(Cookie.form.name(isTLS: isTLS)).flatMap { $0.utf8.count == 43 ? $0 : nil }
    formToken = known ?? randomText()
    if known == nil { set(.form, to: formToken) }
  }

  /// A field of the form or, failing that, of the query.
  subscript(name: String) -> String { fields[name] ?? call.query(name) ?? "" }

  /// The answer to the question that a first proof of an email raises.
  var madeAccount: Bool? { ["yes": true, "no": false][self["made"]] }

  var requester: Requester {
    var requester = Requester(address: call.address, token: cookie(.session), isBrowser: true)
    requester.knownClient = cookie(.knownClient)
    return requester
  }

  var anonymous: Requester { Requester(address: call.address, isBrowser: true) }

  /// Where to go after signing in. It can only be one of our own three pages.
  var next: String {
    self["next"] == "/account/passkey" || waitingVerification != nil ? self["next"] : "/account"
  }

  /// The token of a verification link that waits for this sign-in.
  var waitingVerification: String? {
    let (asked, verify) = (self["next"], "/verify?token=")
    let token = String(asked.dropFirst(verify.count))
    return asked.hasPrefix(verify) && Base64.url.decode(token) != nil ? token : nil
  }

  func cookie(_ cookie: Cookie) -> String? { call.request.cookie(cookie.name(isTLS: isTLS)) }

  /// Nil removes it. Browsers keep a Secure cookie from loopback too, the only place with plain HTTP.
  mutating func set(_ cookie: Cookie, to value: String?, sameSite: String = "Lax") {
    let life = (value == nil ? 0 : cookie.seconds).map { "; Max-Age=\($0)" } ?? ""
    outgoing.append(
      (
        "Set-Cookie",
        "\(cookie.name(isTLS: isTLS))=\(value ?? ""); Path=/; Secure; HttpOnly; SameSite=\(sameSite)\(life)"
      ))
  }

  mutating func keep(_ grant: Grant) {
    set(.knownClient, to: grant.knownClient)
    set(.session, to: grant.accessToken)
  }

  mutating func enter(_ grant: Grant, at page: String) -> HTTPResponse {
    keep(grant)
    return .seeOther(page)
  }

  func withCookies(_ response: HTTPResponse) -> HTTPResponse {
    var response = response
    response.headers += outgoing
    return response
  }

  /// Throws unless the request came from one of our own pages.
  func requireOwnPage() throws(Problem) {
    let site = call.header("Sec-Fetch-Site") ?? "same-origin"
    guard ["same-origin", "none"].contains(site),
      secretsMatch(Array(self["csrf"].utf8), Array(formToken.utf8))
    else {
      throw Problem(
        .invalidRequest, "This form has expired. Check that cookies are allowed, and send it again.")
    }
  }
}
