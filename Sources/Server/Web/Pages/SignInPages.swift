import BiodAccounts
import BiodHTTPServer
import BiodTextFormats

// Signing in and out.
extension Pages {
  var signInRoutes: [Route] {
    [
      route("GET", "/sign-in") { signIn($0) },
      post("/sign-in", again: { signInAgain($0) }) { browser in
        let form = PasswordSignIn(email: browser["email"], password: browser["password"])
        return browser.enter(try accounts.passwords.signIn(form, by: browser.requester), at: browser.next)
      },
      post("/sign-out", limited: false, again: { try account($0) }) { browser in
        try accounts.sessions.signOut(browser.requester)
        browser.set(.session, to: nil)
        return .seeOther(Notice.signedOut.on("/sign-in"))
      },
    ]
  }

  /// For a verification link, which counts only in its account's session. It offers only that account's own ways
  /// to sign in: any other would be a first proof of the email, which clears the account.
  func signIn(_ browser: Browser, toVerify subject: LinkSubject, token: String) -> HTTPResponse {
    let (user, next) = (subject.user, "/verify?token=\(token)")
    let own = user.twoStep == .required ? [] : providers.filter { user.providers.contains($0.id) }
    let (takesPassword, takesPasskey) = (
      user.hasPassword && user.twoStep != .required, subject.hasPasskey && user.twoStep == .off
    )
    let hasNothingToLose =
      !user.hasPassword && user.providers.isEmpty && !subject.hasDevice && !subject.hasPasskey
    // A mistyped new address must not learn the old one.
    let email = subject.newEmail == nil ? user.email : nil
    return page(
      "Sign in", for: browser,
      """
      <p>To confirm your email address, sign in to the account that it is for, with the email that it has now.</p>
      \(if: takesPassword, passwordForm(browser, email: email, next: next))
      \(if: takesPassword && (takesPasskey || !own.isEmpty), #"<p class="or">or</p>"#)
      <div class="choices">\(takesPasskey ? passkeySignIn(browser, next: next) : nil)\(providerLinks(own, next: next))\(if: hasNothingToLose, Self.linkButton)</div>
      <p class="aside">If you are signed in to an app or another browser, open the link there. In a terminal, give it to <code>biodctl account open</code>.</p>
      """)
  }

  private static let linkButton: HTML =
    #"<a class="button quiet" href="/email-link">Email me a sign-in link</a>"#

  private func signInAgain(_ browser: Browser) -> HTTPResponse {
    guard let token = browser.waitingVerification,
      let subject = try? accounts.links.inspect(.verify, token: token, by: browser.requester)
    else { return signIn(browser) }
    return signIn(browser, toVerify: subject, token: token)
  }

  private func signIn(_ browser: Browser) -> HTTPResponse {
    page(
      "Sign in", for: browser,
      """
      \(passwordForm(browser, email: nil, next: browser.next))
      <p class="links"><a href="/forgot">Forgot your password?</a></p>
      <p class="or">or</p>
      <div class="choices">\(passkeySignIn(browser, next: browser.next))\(providerLinks(providers, next: browser.next))\(Self.linkButton)</div>
      <p class="aside">New here? <a href="/sign-up">Create an account</a></p>
      """)
  }

  private func passwordForm(_ browser: Browser, email: String?, next: String) -> HTML {
    browser.form(
      "/sign-in", button: "Sign in",
      "\(browser.hidden("next", next))\(browser.emailField(email, offersPasskeys: true))\(browser.passwordField())"
    )
  }

  /// Links and not forms, since the content security policy keeps a form's redirects on this site.
  func providerLinks(_ providers: [Provider], next: String) -> HTML {
    let query = next == "/account" ? "" : "?next=" + Form.escape(next)
    let buttons = providers.map { provider -> HTML in
      let logo: HTML? = provider.logo.map { _ in #"<img src="/logos/\#(provider.id)" alt="" height="20">"# }
      return
        #"<a class="button quiet" data-provider="\#(provider.id)" href="/auth/\#(provider.id)\#(query)">\#(logo)Continue with \#(provider.name)</a>"#
    }
    return "\(each: buttons)"
  }
}
