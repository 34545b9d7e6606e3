import BiodAccounts
import BiodHTTPServer
import BiodTextFormats

/// The web pages. Each shows a form, and on a POST calls the rules, just as the API does.
struct Pages: Sendable {
  typealias Handler = @Sendable (inout Browser) throws -> HTTPResponse

  /// What a redirect may ask the next page to say. The URL holds only the name, so nobody can put words on a page.
  enum Notice: String {
    case welcome, verified, renamed, confirmNew, sent, revoked, changed, linked, signedOut, expired, needed,
      recent, cancelled, passkeyAdded, deleted

    var text: String {
      switch self {
      case .welcome: "Your account is ready."
      case .verified: "Your email address is confirmed."
      case .renamed: "Your name has been changed."
      case .confirmNew: "We have mailed a link to the new address. Your email changes when you open it."
      case .sent: "We have sent you a new link."
      case .revoked: "It has been removed from your account."
      case .changed: "Your password has been changed, and every other session has ended."
      case .linked: "You can now sign in with that provider too."
      case .passkeyAdded: "Your passkey is ready. Next time, choose it to sign in."
      case .deleted: "Your account has been deleted."
      case .signedOut: "You have signed out."
      case .expired: Problem.sessionExpired.description
      case .needed: Problem.signInRequired.description
      case .recent: Problem.recentSignInRequired.description
      case .cancelled: "Sign-in was cancelled. You can try again, or use another way."
      }
    }

    func on(_ page: String) -> String { "\(page)?notice=\(rawValue)" }
  }

  let accounts: Accounts
  let providers: [Provider]
  let layout: Layout
  let checklist: HTML

  init(accounts: Accounts, providers: [Provider]) {
    (self.accounts, self.providers) = (accounts, providers)
    layout = Layout(name: accounts.policy.name, isTLS: accounts.policy.origins[0].isTLS)
    checklist = accounts.policy.passwords.checklist
  }

  var isTLS: Bool { accounts.policy.origins[0].isTLS }

  var routes: [Route] {
    signInRoutes + linkRoutes + accountRoutes + profileRoutes + signUpRoutes + providerRoutes + passkeyRoutes
      + undoRoutes + fieldCheckRoutes
      + [
        route("GET", "/") { .seeOther($0.cookie(.session) == nil ? "/sign-in" : "/account") },
        Route("GET", "/assets/{id}") { try Layout.asset($0.id) },
        Route("GET", "/logos/{id}") { try Layout.logo(providers.named($0.id).logo) },
      ]
  }

  /// A plain page with a way forward.
  func explain(_ problem: Problem, title: String? = nil, way: HTML? = nil) -> HTTPResponse {
    layout.page(
      title ?? (problem.kind == .notFound ? "Page not found" : "That did not work"),
      problem: Problem(problem.kind, problem.description),
      #"\#(way)<p class="aside"><a href="/sign-in">Go to sign-in</a></p>"#)
  }

  func page(_ title: String, for browser: Browser, isWide: Bool = false, _ content: HTML) -> HTTPResponse {
    layout.page(
      title, problem: browser.problem, notice: Notice(rawValue: browser["notice"])?.text, isWide: isWide,
      "\(handOver(browser))\(content)")
  }

  /// On the page of a mailed link that an app asked for. Following it spends nothing.
  private func handOver(_ browser: Browser) -> HTML? {
    guard let scheme = LinkScheme(browser["app"]), accounts.policy.linkSchemes.contains(scheme.description),
      !browser["token"].isEmpty,
      let purpose = LinkPurpose(rawValue: String(browser.call.request.path.dropFirst()))
    else { return nil }
    let query = Form.encode(["server": accounts.policy.origins[0].description, "token": browser["token"]])
    return """
      <a class="button" href="\(scheme.description):/\(purpose.rawValue)?\(query)">Open in the app</a>
      <p class="or">or go on here</p>
      """
  }

  /// Whoever turns out not to be signed in is sent to do so.
  func route(_ method: String, _ path: String, limited: Bool = false, _ handler: @escaping Handler) -> Route {
    Route(method, path, limited: limited) { call in
      var browser = try Browser(call, isTLS: isTLS)
      var response: HTTPResponse
      do { response = try handler(&browser) } catch {
        let problem = Problem(explaining: error)
        response = explain(problem)
        if let notice = Self.notice(for: problem) {
          if notice != .recent, browser.cookie(.session) != nil { browser.set(.session, to: nil) }
          response = .seeOther(notice.on("/sign-in"))
        }
      }
      return browser.withCookies(response)
    }
  }

  /// A POST from one of our forms. If it fails, `again` shows the form with what was typed and what is wrong.
  func post(_ path: String, limited: Bool = true, again: @escaping Handler, _ submit: @escaping Handler)
    -> Route
  {
    route("POST", path, limited: limited) { browser in
      do {
        try browser.requireOwnPage()
        return try submit(&browser)
      } catch {
        let problem = Problem(explaining: error)
        guard Self.notice(for: problem) == nil else { throw problem }
        browser.problem = problem
        return try again(&browser)
      }
    }
  }

  /// A POST from our script, which is answered in JSON, or with a problem document.
  func scripted(_ path: String, limited: Bool, _ handler: @escaping Handler) -> Route {
    Route("POST", path, limited: limited) { call in
      var browser = try Browser(call, isTLS: isTLS)
      try browser.requireOwnPage()
      let response = try handler(&browser)
      return browser.withCookies(response)
    }
  }

  private static func notice(for problem: Problem) -> Notice? {
    switch problem.kind {
    case .sessionExpired: .expired
    case .signInRequired, .tokenExpired: .needed
    case .recentSignInRequired: .recent
    default: nil
    }
  }
}
