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
  }

  let call: Call
  let formToken: String
  var problem: Problem?
  private let fields: [String: String]
  private let prefix: String
  private var outgoing: [(String, String)] = []

  init(_ call: Call, isTLS: Bool) throws(Problem) {
    guard let fields = Form.decode(try call.body(), allowed: TextLimits.allow(name:value:)) else {
      throw Problem(.invalidRequest, "The form could not be read. Go back, and try again.")
    }
    // The prefix stops a sibling host from planting a cookie.
    (self.call, self.fields, prefix) = (call, fields, isTLS ? "__Host-" : "")
    let known = call.request.cookie(prefix + Cookie.form.rawValue).flatMap { $0.utf8.count == 43 ? $0 : nil }
    formToken = known ?? randomText()
    if known == nil { set(.form, to: formToken) }
  }

  /// A field of the form or, failing that, of the query.
  subscript(name: String) -> String { fields[name] ?? call.query(name) ?? "" }

  var requester: Requester { Requester(address: call.address, token: cookie(.session), isBrowser: true) }
  var anonymous: Requester { Requester(address: call.address, isBrowser: true) }

  /// Where to go after signing in. It can only be one of our own three pages.
  var next: String {
    let (asked, verify) = (self["next"], "/verify?token=")
    guard asked != "/account/passkey" else { return asked }
    return asked.hasPrefix(verify) && Base64.url.decode(String(asked.dropFirst(verify.count))) != nil
      ? asked : "/account"
  }

  func cookie(_ cookie: Cookie) -> String? { call.request.cookie(prefix + cookie.rawValue) }

  /// Nil removes it. Browsers keep a Secure cookie from loopback too, the only place with plain HTTP.
  mutating func set(_ cookie: Cookie, to value: String?, sameSite: String = "Lax") {
    let life = value == nil ? "; Max-Age=0" : cookie == .providerState ? "; Max-Age=600" : ""
    outgoing.append(
      (
        "Set-Cookie",
        "\(prefix)\(cookie.rawValue)=\(value ?? ""); Path=/; Secure; HttpOnly; SameSite=\(sameSite)\(life)"
      ))
  }

  mutating func enter(_ grant: Grant, at page: String) -> HTTPResponse {
    set(.session, to: grant.accessToken)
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
