import BiodAccounts
import BiodHTTPServer

// Undoing a change of email, from the link that the old address was mailed.
extension Pages {
  var undoRoutes: [Route] {
    [
      route("GET", "/undo", limited: true) { try offerUndo($0) },
      post("/undo", again: { try offerUndo($0) }) { browser in
        _ = try accounts.emailUndo.undoChange(token: browser["token"], by: browser.requester)
        return layout.page(
          "Your email is back", notice: "Every session has ended, and the password no longer works.",
          """
          <a class="button" href="/forgot">Choose a new password</a>
          <p class="aside"><a href="/sign-in">Sign in another way</a></p>
          """)
      },
    ]
  }

  private func offerUndo(_ browser: Browser) throws -> HTTPResponse {
    let email: String
    do {
      email = try accounts.emailUndo.oldEmail(token: browser["token"], by: browser.requester)
    } catch let problem as Problem where problem.kind == .invalidLink {
      let advice =
        "This link has expired or was already used. The operator of this service can still recover your account."
      return explain(Problem(problem.kind, advice), title: "This link no longer works")
    }
    return page(
      "Undo the change of email", for: browser,
      """
      <p>Put <strong>\(email)</strong> back on your account. Every session will end. The password, devices, passkeys and added providers will be removed, in case a thief has any of them.</p>
      \(browser.form("/undo", button: "Undo the change", browser.hidden("token", browser["token"])))
      """)
  }
}
