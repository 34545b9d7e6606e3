import BiodAccounts
import BiodHTTPServer

// What the script asks while a form is being filled in, so that it judges a field as sending the form would. These
// change nothing, and say nothing of which emails have accounts.
extension Pages {
  static let passwordCheck = "/check/password"

  var fieldCheckRoutes: [Route] {
    [
      scripted("/check/email", limited: false) { browser in
        try .json(["fault": Mailbox(browser["email"]) == nil ? EmailAddress.advice : ""])
      },
      scripted(Self.passwordCheck, limited: false) { browser in
        let user = try chooser(ofPasswordIn: browser)
        do throws(Problem) {
          try accounts.passwordRules.requireAcceptable(browser["password"], of: user)
        } catch {
          return try .json(["fault": error.description])
        }
        return try .json(["fault": ""])
      },
    ]
  }

  /// Whose name and email the password must not be built on.
  private func chooser(ofPasswordIn browser: Browser) throws -> User {
    switch browser["form"] {
    case "/account/password": return try accounts.access.user(of: browser.requester)
    case "/reset":
      return try accounts.links.inspect(.reset, token: browser["token"], by: browser.requester).user
    default:
      let name = Registration.faults(inName: browser["name"]).isEmpty ? browser["name"] : ""
      return User(
        id: "", email: (Mailbox(browser["email"]) ?? Mailbox(browser["username"]))?.text, name: name)
    }
  }
}
