import BiodAccounts
import BiodHTTPServer

// Changing the name, the email and the password, and deleting the account.
extension Pages {
  var profileRoutes: [Route] {
    [
      route("GET", "/account/name") { try changeName($0) },
      post("/account/name", limited: false, again: { try changeName($0) }) { browser in
        _ = try accounts.changes.changeName(to: browser["name"], by: browser.requester)
        return .seeOther(Notice.renamed.on("/account"))
      },
      route("GET", "/account/email") { try changeEmail($0) },
      post("/account/email", again: { try changeEmail($0) }) { browser in
        try accounts.changes.requestEmailChange(to: browser["email"], by: browser.requester)
        return .seeOther(Notice.confirmNew.on("/account"))
      },
      route("GET", "/account/password") { try changePassword($0) },
      post("/account/password", again: { try changePassword($0) }) { browser in
        let form = PasswordChange(
          current: browser["current"], password: browser["password"], confirmation: browser["confirmation"])
        return browser.enter(
          try accounts.passwords.changePassword(form, by: browser.requester),
          at: Notice.changed.on("/account"))
      },
      route("GET", "/account/delete") { try deleteAccount($0) },
      post("/account/delete", limited: false, again: { try deleteAccount($0) }) { browser in
        try accounts.changes.deleteOwnAccount(setupFailed: false, by: browser.requester)
        browser.set(.knownClient, to: nil)
        browser.set(.session, to: nil)
        return .seeOther(Notice.deleted.on("/sign-in"))
      },
    ]
  }

  private func deleteAccount(_ browser: Browser) throws -> HTTPResponse {
    let user = try accounts.access.user(of: browser.requester)
    return page(
      "Delete your account", for: browser,
      """
      <p>The account of <strong>\(user.email ?? user.name)</strong> will be deleted, with its devices, passkeys and history. This cannot be undone.</p>
      \(browser.form("/account/delete", button: "Delete it for good"))
      \(Self.wayBack)
      """)
  }

  private func changeName(_ browser: Browser) throws -> HTTPResponse {
    let user = try accounts.access.user(of: browser.requester)
    return page(
      "Change your name", for: browser,
      """
      \(browser.form("/account/name", button: "Save name", browser.nameField(browser.problem == nil ? user.name : nil)))
      \(Self.wayBack)
      """)
  }

  private func changeEmail(_ browser: Browser) throws -> HTTPResponse {
    _ = try accounts.access.user(of: browser.requester)
    return page(
      "Change your email", for: browser,
      """
      <p>We will mail a link to the new address. Once you have opened it, we tell the old one.</p>
      \(browser.form("/account/email", button: "Send the link", browser.emailField()))
      \(Self.wayBack)
      """)
  }

  private func changePassword(_ browser: Browser) throws -> HTTPResponse {
    let user = try accounts.access.user(of: browser.requester)
    let fields: HTML = """
      \(browser.username(user.email ?? ""))\(if: user.hasPassword, browser.passwordField(.current, "Current password"))
      \(browser.newPasswordFields("New password", rules: checklist))
      """
    return page(
      user.hasPassword ? "Change your password" : "Set a password", for: browser,
      """
      <p>Every other session will end, and your other devices and passkeys will need adding again.</p>
      \(browser.form("/account/password", button: "Save password", fields))
      \(Self.wayBack)
      """)
  }

  static let wayBack: HTML = #"<p class="aside"><a href="/account">Back to your account</a></p>"#
}
