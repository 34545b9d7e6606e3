import BiodAccounts
import BiodHTTPServer

// Making an account: at once where registration is open, and otherwise by a mailed link.
extension Pages {
  var signUpRoutes: [Route] {
    [
      route("GET", "/sign-up") { signUp($0) },
      post("/sign-up", again: { signUp($0) }) { browser in
        guard accounts.policy.admission != .open else { return try register(&browser, token: nil) }
        try accounts.invitations.requestLinkToJoin(browser["email"], by: browser.requester)
        return checkYourEmail(
          for: .join, "If that address may register here, a link is on its way.", again: "/sign-up")
      },
      route("GET", "/join", limited: true) { try join($0) },
      post("/join", again: { try join($0) }) { browser in
        let token = browser["token"]
        return try register(&browser, token: token)
      },
    ]
  }

  private func register(_ browser: inout Browser, token: String?) throws -> HTTPResponse {
    var form = Registration(
      email: browser["email"], name: browser["name"], password: browser["password"],
      confirmation: browser["confirmation"])
    form.token = token
    return browser.enter(
      try accounts.registrations.register(form, by: browser.requester), at: Notice.welcome.on("/account"))
  }

  private func signUp(_ browser: Browser) -> HTTPResponse {
    let admission = accounts.policy.admission
    let form: HTML =
      admission == .open
      ? browser.form(
        "/sign-up", button: "Create account",
        "\(browser.nameField())\(browser.emailField())\(browser.newPasswordFields("Password", rules: checklist))"
      )
      : "\(if: browser.problem?.kind != .notAllowed, "<p>\(admission.explanation)</p>")\(browser.form("/sign-up", button: "Send me a link", browser.emailField()))"
    return page(
      "Create your account", for: browser,
      """
      \(form)
      \(otherWaysToJoin)
      <p class="aside">Already have an account? <a href="/sign-in">Sign in</a></p>
      """)
  }

  private func join(_ browser: Browser) throws -> HTTPResponse {
    let email: String
    do {
      email = try accounts.invitations.email(joiningBy: browser["token"], by: browser.requester)
    } catch let problem
      as Problem
      where problem.kind == .invalidLink
    {
      return explainStaleLink(problem, again: "/sign-up")
    }
    let fields: HTML = """
      \(browser.hidden("token", browser["token"]))\(browser.username(email))\(browser.nameField())
      \(browser.newPasswordFields("Password", rules: checklist))
      """
    return page(
      "Create your account", for: browser,
      """
      <p>For <strong>\(email)</strong>.</p>
      \(browser.form("/join", button: "Create account", fields))
      \(otherWaysToJoin)
      """)
  }

  private var otherWaysToJoin: HTML {
    "\(if: !providers.isEmpty, #"<p class="or">or</p><div class="choices">\#(providerLinks(providers, next: "/account"))</div>"#)"
  }
}
