import BiodAccounts
import BiodHTTPServer

// Passkeys. Only a script can ask the browser for one, so these forms are hidden until `passkeys.js` shows them.
extension Pages {
  var passkeyRoutes: [Route] {
    [
      scripted("/sign-in/passkey/challenge", limited: true) {
        try .json(accounts.passkeys.beginSignIn(inBrowser: $0.formToken, by: $0.anonymous))
      },
      scripted("/sign-in/passkey", limited: true) { browser in
        let grant = try accounts.passkeys.signIn(
          browser.passkeyAnswer, inBrowser: browser.formToken, by: browser.requester)
        browser.keep(grant)
        return try .json(["next": browser.next])
      },
      route("GET", "/account/passkey") { try addPasskey($0) },
      scripted("/account/passkey/challenge", limited: false) {
        try .json(accounts.passkeys.beginAdding(named: $0["name"], by: $0.requester))
      },
      scripted("/account/passkey", limited: false) { browser in
        try accounts.passkeys.add(browser.passkeyAnswer, named: browser["name"], by: browser.requester)
        return try .json(["next": Notice.passkeyAdded.on("/account")])
      },
    ]
  }

  func passkeySignIn(_ browser: Browser, next: String) -> HTML? {
    accounts.passkeys.origin.map { origin in
      """
      <div data-passkey="get" data-origin="\(origin.description)" hidden>
      \(browser.form("/sign-in/passkey", button: "Sign in with a passkey", isQuiet: true, browser.hidden("next", next)))</div>
      <a class="button quiet" data-elsewhere href="\(origin.description)/sign-in" hidden>Use a passkey at \(origin.host)</a>
      \(Layout.passkeyScript)
      """
    }
  }

  private func addPasskey(_ browser: Browser) throws -> HTTPResponse {
    _ = try accounts.access.user(of: browser.requester)
    let ways: HTML? = accounts.passkeys.origin.map { origin in
      """
      <div data-passkey="create" data-origin="\(origin.description)" hidden>
      \(browser.form("/account/passkey", button: "Create the passkey", browser.passkeyNameField))</div>
      <p data-elsewhere hidden>Browsers keep no passkeys for an IP address. This server is also at
      <a href="\(origin.description)/account">\(origin.description)</a>: sign in there to add one.</p>
      <p data-unsupported>This takes JavaScript, and a browser that has passkeys.</p>
      \(Layout.passkeyScript)
      """
    }
    return page(
      "Add a passkey", for: browser,
      """
      <p>A passkey signs you in with your finger, face or PIN. Your device or password manager keeps it.</p>
      \(ways ?? "<p>Browsers keep no passkeys for an IP address. Ask the operator to give this service a host name.</p>")
      \(Self.wayBack)
      """)
  }
}

extension Browser {
  fileprivate var passkeyAnswer: PasskeyAnswer { PasskeyAnswer { self[$0] } }
}
