import BiodAccounts
import BiodHTTPServer

// Asking for a mailed link, and opening one. A GET only shows a button, so a mail scanner spends nothing.
extension Pages {
  var linkRoutes: [Route] {
    asking(for: .reset, at: "/forgot") + asking(for: .signIn, at: "/email-link")
      + opening(.signIn, show: signInByLink) { browser in
        browser.enter(try accounts.signIn(link: browser["token"], by: browser.requester), at: "/account")
      }
      + opening(.reset, show: reset) { browser in
        let form = PasswordReset(
          token: browser["token"], password: browser["password"], confirmation: browser["confirmation"])
        return browser.enter(
          try accounts.resetPassword(form, by: browser.requester), at: Notice.changed.on("/account"))
      }
      + opening(.verify, show: verify) { browser in
        _ = try accounts.verifyEmail(token: browser["token"], by: browser.requester)
        return .seeOther(Notice.verified.on("/account"))
      }
  }

  private func asking(for purpose: LinkPurpose, at path: String) -> [Route] {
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
        try accounts.requestLink(purpose, to: browser["email"], by: browser.requester)
        return checkYourEmail(
          for: purpose, "If an account has that address, a link is on its way.", again: path)
      },
    ]
  }

  func checkYourEmail(for purpose: LinkPurpose, _ notice: String, again path: String) -> HTTPResponse {
    layout.page(
      "Check your email", notice: notice,
      """
      <p>It works once, within \(purpose.lifetimeInWords). If nothing arrives, look in your spam folder, or
      <a href="\(path)">ask again</a>.</p>
      <p class="aside"><a href="/sign-in">Back to sign-in</a></p>
      """)
  }

  func explainStaleLink(_ problem: Problem, again path: String) -> HTTPResponse {
    explain(
      problem, title: "This link no longer works",
      way: #"<a class="button" href="\#(path)">Get a new link</a>"#)
  }

  private func opening(
    _ purpose: LinkPurpose, show: @escaping @Sendable (Browser, User, _ newEmail: String?) -> HTTPResponse,
    _ submit: @escaping Handler
  ) -> [Route] {
    let path = "/" + purpose.rawValue
    let open: Handler = { browser in
      do {
        if let problem = browser.problem, problem.kind == .invalidLink { throw problem }
        let (user, newEmail) = try accounts.inspect(purpose, token: browser["token"], by: browser.requester)
        return show(browser, user, newEmail)
      } catch let problem as Problem where problem.kind == .invalidLink {
        return explainStaleLink(
          problem, again: [.reset: "/forgot", .signIn: "/email-link"][purpose] ?? "/account")
      }
    }
    return [route("GET", path, limited: true, open), post(path, again: open, submit)]
  }

  @Sendable private func signInByLink(_ browser: Browser, user: User, _: String?) -> HTTPResponse {
    page(
      "Sign in", for: browser,
      """
      <p>Continue as <strong>\(user.email ?? "")</strong>.</p>
      \(if: !user.verified, #"<p class="alert">\#(LinkPurpose.clearingWarning)</p>"#)
      \(browser.form("/link", button: "Sign in", browser.hidden("token", browser["token"])))
      """)
  }

  @Sendable private func reset(_ browser: Browser, user: User, _: String?) -> HTTPResponse {
    let fields: HTML =
      "\(browser.hidden("token", browser["token"]))\(browser.username(user.email ?? ""))\(browser.newPasswordFields("New password", rules: checklist))"
    return page(
      "Choose a new password", for: browser,
      """
      <p>For <strong>\(user.email ?? "")</strong>. Every session will end, and devices, passkeys and providers will need adding again.</p>
      \(browser.form("/reset", button: "Save and sign in", fields))
      """)
  }

  @Sendable private func verify(_ browser: Browser, user: User, newEmail: String?) -> HTTPResponse {
    guard (try? accounts.user(browser.requester))?.id == user.id else {
      // A mistyped new address must not learn the old one.
      return signIn(browser, verifying: (newEmail == nil ? user.email ?? "" : "", browser["token"]))
    }
    return page(
      "Confirm your email", for: browser,
      """
      <p>Confirm that <strong>\(newEmail ?? user.email ?? "")</strong> is your address.</p>
      \(browser.form("/verify", button: "Confirm", browser.hidden("token", browser["token"])))
      """)
  }
}
