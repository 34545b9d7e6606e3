import BiodAccounts
import BiodHTTPServer

// The account: who it is, and its devices, sessions and history.
extension Pages {
  var accountRoutes: [Route] {
    func action(_ path: String, _ notice: Notice, _ work: @escaping @Sendable (Browser) throws -> Void)
      -> Route
    {
      post(path, limited: false, again: { try account($0) }) {
        try work($0)
        return .seeOther(notice.on("/account"))
      }
    }
    return [
      route("GET", "/account") { try account($0) },
      action("/account/verification", .sent) { try accounts.changes.resendVerification(by: $0.requester) },
      action("/account/devices/{id}", .revoked) { try accounts.devices.revoke($0.call.id, by: $0.requester) },
      action("/account/passkeys/{id}", .revoked) {
        try accounts.passkeys.revoke($0.call.id, by: $0.requester)
      },
      action("/account/sessions/{id}", .revoked) {
        try accounts.sessions.revoke($0.call.id, by: $0.requester)
      },
      action("/account/providers/{id}", .revoked) {
        _ = try accounts.identities.disconnect(provider: $0.call.id, by: $0.requester)
      },
    ]
  }

  func account(_ browser: Browser) throws -> HTTPResponse {
    let account = try accounts.overviews.overview(browser.requester)
    let deviceRows = account.devices.map {
      row(
        "\($0.name)", "By \($0.method.rawValue) · added \(time($0.added))",
        browser.form("/account/devices/\($0.id)", button: "Revoke\(unseen(" " + $0.name))", isQuiet: true))
    }
    let passkeyRows =
      account.passkeys.map {
        row(
          "\($0.name)", "Added \(time($0.added))\($0.lastUsed.map { " · last used \(time($0))" })",
          browser.form("/account/passkeys/\($0.id)", button: "Revoke\(unseen(" " + $0.name))", isQuiet: true))
      } + [
        row(
          account.passkeys.isEmpty ? "No passkeys yet" : "Another passkey",
          "Sign in on these pages with your finger, face or PIN.",
          #"<a class="button quiet" href="/account/passkey">Add\#(unseen(" a passkey"))</a>"#)
      ]
    var sessionRows = account.sessions.prefix(Self.sessionsShown).map { session in
      let title =
        account.devices.first { $0.id == session.device }?.name ?? (session.browser ? "Web browser" : "App")
      return row(
        "\(title)\(if: session.current, #" <span class="badge">This one</span>"#)",
        "Began \(time(session.started)) · \(session.method)\(session.restorableUntil.map { " · idle; its app can restore it until \(time($0))" })",
        session.current
          ? nil
          : browser.form(
            "/account/sessions/\(session.id)", button: "End\(unseen(" the session on " + title))",
            isQuiet: true))
    }
    if case let hidden = account.sessions.count - Self.sessionsShown, hidden > 0 {
      sessionRows.append(
        row("And \(String(hidden)) older", "Changing the password ends every other session."))
    }
    let events = account.history.map { entry in
      row(
        "\(entry.event.title)",
        "\(if: entry.count > 1, "\(String(entry.count)) times, last ")\(time(entry.event.time.universal))\(entry.event.story.map { " · \($0)" })"
      )
    }
    return page(
      "Your account", for: browser, isWide: true,
      """
      \(section("Profile", profile(account.user, browser)))
      \(section("Passkeys", passkeyRows))
      \(section("Devices", deviceRows, ifEmpty: "No devices yet. Turn on fingerprint sign-in in the app, and its machine will appear here."))
      \(section("Sessions", sessionRows))
      \(section("History", Array(events.prefix(8))))
      \(if: events.count > 8, #"<details><summary>Earlier history</summary><ul class="rows">\#(each: Array(events.dropFirst(8)))</ul></details>"#)
      <p class="aside"><a href="/account/delete">Delete your account</a></p>
      """)
  }

  private static let sessionsShown = 50

  private func profile(_ user: User, _ browser: Browser) -> [HTML] {
    func link(_ what: String, _ verb: String = "Change") -> HTML {
      #"<a class="button quiet" href="/account/\#(what)">\#(verb)\#(unseen(" " + what))</a>"#
    }
    let badge: HTML =
      user.verified
      ? #"<span class="badge">Verified</span>"# : #"<span class="badge pending">Not verified</span>"#
    var rows = [
      row(
        "Signed in",
        "On this browser\(user.lastSignIn.map { " · last sign-in \(time($0))" })\(user.created.map { " · account made \(time($0))" })",
        browser.form("/sign-out", button: "Sign out", isQuiet: true)),
      row("\(user.name.isEmpty ? "No name" : user.name)", "Name", link("name")),
      user.email.map { row("\($0) \(badge)", "Email", link("email")) }
        ?? row("No email", "Email", link("email", "Set")),
    ]
    if user.email != nil, !user.verified {
      let again = browser.form("/account/verification", button: "Send it again", isQuiet: true)
      rows.append(row("Confirm your email", "Open the link that we mailed you.", again))
    }
    if user.email != nil {
      let detail: HTML = user.hasPassword ? "Changing it ends every other session." : "None is set."
      rows.append(row("Password", detail, link("password", user.hasPassword ? "Change" : "Set")))
    }
    return rows
      + providers.map {
        user.providers.contains($0.id)
          ? row(
            #"\#($0.name) <span class="badge">Connected</span>"#, "You can sign in with it.",
            browser.form(
              "/account/providers/\($0.id)", button: "Disconnect\(unseen(" " + $0.name))", isQuiet: true))
          : row(
            "\($0.name)", "Not connected.",
            #"<a class="button quiet" href="/connect/\#($0.id)?csrf=\#(browser.formToken)">Connect\#(unseen(" " + $0.name))</a>"#
          )
      }
  }

  private func section(_ title: String, _ rows: [HTML], ifEmpty: String = "") -> HTML {
    "<section><h2>\(title)</h2>\(rows.isEmpty ? HTML(#"<p class="empty">\#(ifEmpty)</p>"#) : HTML(#"<ul class="rows">\#(each: rows)</ul>"#))</section>"
  }

  private func row(_ title: HTML, _ detail: HTML, _ action: HTML? = nil) -> HTML {
    "<li><div><b>\(title)</b><small>\(detail)</small></div>\(action)</li>"
  }

  /// For screen readers, which meet a button without its row.
  private func unseen(_ text: String) -> HTML { #"<span class="unseen">\#(text)</span>"# }

  /// The script puts it in the reader's own zone.
  private func time(_ universal: String) -> HTML {
    let (day, minute) = (
      Substring(universal.utf8.prefix(10)), Substring(universal.utf8.dropFirst(11).prefix(5))
    )
    return #"<time datetime="\#(universal)">\#(String(day)) \#(String(minute)) UTC</time>"#
  }
}
