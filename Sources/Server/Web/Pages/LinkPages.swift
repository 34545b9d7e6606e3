import BiodAccounts
import BiodHTTPServer

// Asking for a mailed link, and opening one. A GET only shows a button, so a mail scanner spends nothing.
extension Pages {
  var linkRoutes: [Route] {
    requestRoutes(for: .reset, at: "/forgot") + requestRoutes(for: .signIn, at: "/email-link")
      + openingRoutes(.signIn, show: signInByLink) { browser in
        let form = LinkSignIn(token: browser["token"], madeAccount: browser.madeAccount)
        return browser.enter(try accounts.links.signIn(form, by: browser.requester), at: "/account")
      }
      + openingRoutes(.reset, show: resetPage) { browser in
        let form = PasswordReset(
          token: browser["token"], password: browser["password"], confirmation: browser["confirmation"],
          madeAccount: browser.madeAccount)
        return browser.enter(
          try accounts.links.resetPassword(form, by: browser.requester), at: Notice.changed.on("/account"))
      }
      + openingRoutes(.verify, show: verifyPage) { browser in
        _ = try accounts.changes.verifyEmail(token: browser["token"], by: browser.requester)
        return .seeOther(Notice.verified.on("/account"))
      }
  }

  private func requestRoutes(for purpose: LinkPurpose, at path: String) -> [Route] {
    let show: Handler = { browser in
      page(
        purpose == .reset ? "Reset your password" : "Sign in by email", for: browser,
        """
        <p>Enter your email address, and we will send you a link to \(purpose == .reset ? "choose a new password" : "sign in").</p>
        \(browser.form(path, button: "Send the link", browser.emailField()))
        <p class="aside"><a href="/sign-in">Back to sign-in</a></p>
        """)
    }
    return [
      route("GET", path, show),
      post(path, again: show) { browser in
        try accounts.links.request(purpose, to: browser["email"], by: browser.requester)
        return checkYourEmail(
          for: purpose, "If an account has that address, a link is on its way.", again: path)
      },
    ]
  }

  func checkYourEmail(for purpose: LinkPurpose, _ notice: String, again path: String) -> HTTPResponse {
    layout.page(
      "Check your email", notice: notice,
      """
      <p>It works once, within \(purpose.lifetime.inWords). If nothing arrives, look in your spam folder, or
      <a href="\(path)">ask again</a>.</p>
      <p class="aside"><a href="/sign-in">Back to sign-in</a></p>
      """)
  }

  func explainStaleLink(_ problem: Problem, again path: String) -> HTTPResponse {
    explain(
      problem, title: "This link no longer works",
      way: #"<a class="button" href="\#(path)">Get a new link</a>"#)
  }

  private func openingRoutes(
    _ purpose: LinkPurpose, show: @escaping @Sendable (Browser, LinkSubject) -> HTTPResponse,
    _ submit: @escaping Handler
  ) -> [Route] {
    let path = "/" + purpose.rawValue
    let open: Handler = { browser in
      do {
        if let problem = browser.problem, problem.kind == .invalidLink { throw problem }
        return show(
          browser, try accounts.links.inspect(purpose, token: browser["token"], by: browser.requester))
      } catch let problem as Problem where problem.kind == .invalidLink {
        return explainStaleLink(
          problem, again: [.reset: "/forgot", .signIn: "/email-link"][purpose] ?? "/account")
      }
    }
    return [route("GET", path, limited: true, open), post(path, again: open, submit)]
  }

  /// The page of a first proof of an email. `control` makes what gives each answer.
  func askWhoMadeAccount(
    _ question: Problem, for browser: Browser, control: (_ made: String, _ label: HTML) -> HTML
  ) -> HTTPResponse {
    var browser = browser
    if browser.problem?.kind == .answerRequired { browser.problem = nil }
    return page(
      "Did you make this account?", for: browser,
      """
      <p>\(question.description)</p>
      <div class="choices">\(control("yes", "Yes, I made it"))\(control("no", "No, give me a new account"))</div>
      """)
  }

  @Sendable private func signInByLink(_ browser: Browser, subject: LinkSubject) -> HTTPResponse {
    let token = browser.hidden("token", browser["token"])
    guard subject.user.verified else {
      return askWhoMadeAccount(.question(about: subject.user), for: browser) {
        browser.form("/link", button: $1, isQuiet: true, "\(token)\(browser.hidden("made", $0))")
      }
    }
    return page(
      "Sign in", for: browser,
      """
      <p>Continue as <strong>\(subject.user.email ?? "")</strong>.</p>
      \(browser.form("/link", button: "Sign in", token))
      """)
  }

  @Sendable private func resetPage(_ browser: Browser, subject: LinkSubject) -> HTTPResponse {
    let (token, email) = (browser["token"], subject.user.email ?? "")
    guard subject.user.verified || browser.madeAccount != nil && browser.problem?.kind != .conflict else {
      return askWhoMadeAccount(.question(about: subject.user), for: browser) {
        #"<a class="button quiet" href="/reset?token=\#(token)&amp;made=\#($0)">\#($1)</a>"#
      }
    }
    let fields: HTML = """
      \(browser.hidden("token", token))\(browser.hidden("made", browser["made"]))\(browser.username(email))
      \(browser.newPasswordFields("New password", rules: checklist))
      """
    return page(
      "Choose a new password", for: browser,
      """
      <p>For <strong>\(email)</strong>.\(if: subject.user.verified, " Every session will end, and devices, passkeys and providers will need adding again.")</p>
      \(browser.form("/reset", button: "Save and sign in", fields))
      """)
  }

  @Sendable private func verifyPage(_ browser: Browser, subject: LinkSubject) -> HTTPResponse {
    guard (try? accounts.access.user(of: browser.requester))?.id == subject.user.id else {
      return signIn(browser, toVerify: subject, token: browser["token"])
    }
    return page(
      "Confirm your email", for: browser,
      """
      <p>Confirm that <strong>\(subject.newEmail ?? subject.user.email ?? "")</strong> is your address.</p>
      \(browser.form("/verify", button: "Confirm", browser.hidden("token", browser["token"])))
      """)
  }
}
