import BiodAccounts
import BiodHTTPServer
import BiodTextFormats

// Signing in and out.
extension Pages {
  var signInRoutes: [Route] {
    [
      route("GET", "/sign-in") { signIn($0) },
      post("/sign-in", again: { signIn($0) }) { browser in
        let form = PasswordSignIn(email: browser["email"], password: browser["password"])
        return browser.enter(try accounts.signIn(form, by: browser.requester), at: browser.next)
      },
      post("/sign-out", limited: false, again: { try account($0) }) { browser in
        try accounts.signOut(browser.requester)
        browser.set(.session, to: nil)
        return .seeOther(Notice.signedOut.on("/sign-in"))
      },
    ]
  }

  /// `verifying` is the email and token of a verification link, which waits for this sign-in.
  func signIn(_ browser: Browser, verifying: (email: String, token: String)? = nil) -> HTTPResponse {
    let next = verifying.map { "/verify?token=\($0.token)" } ?? browser.next
    let fields: HTML =
      "\(browser.hidden("next", next))\(browser.emailField(verifying?.email, offersPasskeys: true))\(browser.passwordField())"
    return page(
      "Sign in", for: browser,
      """
      \(if: verifying != nil, "<p>To confirm your email address, sign in to the account that it is for, with the email that it has now.</p>")
      \(browser.form("/sign-in", button: "Sign in", fields))
      <p class="links"><a href="/forgot">Forgot your password?</a></p>
      \(if: verifying == nil || !providers.isEmpty, #"<p class="or">or</p>"#)
      <div class="choices">\(passkeySignIn(browser, next: next))\(providerLinks(next: next))\(if: verifying == nil, #"<a class="button quiet" href="/email-link">Email me a sign-in link</a>"#)</div>
      <p class="aside">New here? <a href="/sign-up">Create an account</a></p>
      """)
  }

  /// Links and not forms, since the content security policy keeps a form's redirects on this site.
  func providerLinks(next: String) -> HTML {
    let query = next == "/account" ? "" : "?next=" + Form.escape(next)
    return
      "\(each: providers.map { #"<a class="button quiet" href="/auth/\#($0.id)\#(query)">Continue with \#($0.name)</a>"# })"
  }
}
