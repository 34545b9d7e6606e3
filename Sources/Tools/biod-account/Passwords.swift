import BiodAccount
import BiodConsole

// Mailed links, and changes to the password.
extension Command {
  static let open = Command(
    name: "open", syntax: "LINK [--made-account yes|no] [--name TEXT] [--no-password] [--yes]",
    summary: "Use a mailed link",
    details: """
      It signs in, resets the password, verifies an email, undoes a change of email, or makes an account, which is
      what --name and --no-password are for. If the email was never verified, it asks whether you made its account.
      """,
    examples: ["biodctl account open 'https://accounts.example.org/link?token=…'"], operands: 1...1,
    flags: ["no-password", "yes"], valued: ["name", "made-account"]
  ) { run in
    let link = try MailedLink(run.options.operands[0])
    try AccountInvocation(run, fallback: link.origin.description).open(link)
  }

  static let verify = Command(
    name: "verify", summary: "Mail the verification link again", examples: ["biodctl account verify"]
  ) { run in
    let command = try AccountInvocation(resuming: run)
    try command.wait { try await $0.resendVerification() }
    try run.finish(["mailed": "verify"], ["A link is on its way."])
  }

  static let passwordChange = Command(
    name: "password change", summary: "Change the password, or set one",
    details: "It ends every other session, and revokes every other device.",
    examples: ["biodctl account password change"]
  ) { run in
    let command = try AccountInvocation(run)
    let current = try command.resume().hasPassword ? run.requireSecret("Current password") : nil
    try command.withNewPassword { password in
      try command.recently {
        try command.wait { try await $0.changePassword(current: current, to: password) }
      }
    }
    try run.finish(["password": true], ["Password changed."])
  }

  static let passwordReset = Command(
    name: "password reset", syntax: "[--email ADDRESS] [--yes]",
    summary: "Mail a link for a forgotten password",
    details: "Using it ends every session, and removes every device and provider.",
    examples: ["biodctl account password reset"], flags: ["yes"], valued: ["email"]
  ) { run in
    let command = try AccountInvocation(run)
    if let link = try command.mail(.reset) { try command.open(link) }
  }

  static let passwordRemove = Command(
    name: "password remove", summary: "Do without a password",
    details: "It takes an enabled device, and a verified email to recover by.",
    examples: ["biodctl account password remove"]
  ) { run in
    let command = try AccountInvocation(resuming: run)
    try command.recently { try command.wait { try await $0.removePassword() } }
    try run.finish(["password": false], ["Password removed."])
  }

  static let twoStep = Command(
    name: "two-step", syntax: "off|fallback|required", summary: "Sign in by password and finger together",
    details: """
      With fallback, the password alone still signs in. With required it does not, nor does a mailed link or a
      provider, so the web pages are closed to you; without the device, reset the password.
      """, examples: ["biodctl account two-step required"], operands: 1...1
  ) { run in
    guard let mode = TwoStep(rawValue: run.options.operands[0].lowercased()) else {
      throw Problem(.invalidRequest, "two-step takes off, fallback or required")
    }
    let command = try AccountInvocation(resuming: run)
    try command.recently { try command.wait { try await $0.setTwoStep(mode) } }
    try run.finish(["twoStep": mode], ["Two-step sign-in: \(mode.rawValue)."])
  }
}

extension AccountInvocation {
  fileprivate func open(_ link: MailedLink) throws {
    // A link from elsewhere must not quietly change whom this machine gives passwords to.
    guard link.origin.isSameServer(as: client.origin) else {
      throw Problem(
        .notFound,
        "That link is for \(link.origin), and your server is \(client.origin). If you mean it, add --server \(link.origin)"
      )
    }
    if link.purpose == .verify {
      try resume()
      let user = try wait { try await $0.open(link) }
      say("Your email is verified.")
      return try show(user)
    }
    if link.purpose == .join { return try register(by: link) }
    if link.purpose == .undo { return try undoEmailChange(link) }
    try confirmLeavingGuest("Sign in to another?")
    let use = { (password: String) in
      try answering { made in try wait { try await $0.open(link, newPassword: password, madeAccount: made) } }
    }
    let user = try link.purpose == .reset ? withNewPassword(use) : use("")
    if link.purpose == .reset {
      say("The password is changed. Every session has ended, and devices and providers need adding again.")
    }
    try welcome(user)
  }

  private func undoEmailChange(_ link: MailedLink) throws {
    try run.confirm(
      "Put the old email back, end every session, and remove the password, devices and passkeys?")
    let email = try wait { try await $0.undoEmailChange(link) }.email ?? ""
    rememberServer()
    try run.finish(["email": email], ["The email is \(email) again. Now run: biodctl account password reset"])
  }
}
