import BiodAccount
import BiodConsole
import BiodDaemonConsole

extension Command {
  static let register = Command(
    name: "register", syntax: "[--email ADDRESS] [--name TEXT] [--guest] [--no-password]",
    summary: "Make an account, and sign in",
    details: """
      It asks for whatever is not given. A guest has no email, and keeps the account on registering later. An
      account with no password signs in by device, and by mailed link. Where registration is not open, the server
      first mails a link: paste it here, or give it to biodctl account open.
      """,
    examples: [
      #"biodctl account register --server https://accounts.example.org --email ada@example.org --name "Ada""#
    ],
    flags: ["guest", "no-password"], valued: ["email", "name"]
  ) { run in
    let command = try AccountInvocation(run)
    guard run.options.has("guest") else { return try command.register(by: nil) }
    guard run.isDaemonRunning else {
      throw Problem(
        .unavailable, "biod is not running, so a guest's account would be lost at once. See: biodctl doctor")
    }
    try command.welcome(
      command.isGuestWithNoDevice() ? command.resume() : command.wait { try await $0.continueAsGuest() })
  }
}

extension AccountInvocation {
  /// With a link to join, the email is the one that it was mailed to.
  func register(by given: MailedLink?) throws {
    let policy = try wait { try await $0.serverInfo() }.passwordPolicy
    // A guest keeps their account, so must be signed in to it.
    let isSignedIn = try wait { (try? await $0.resume()) != nil }
    if !isSignedIn, let last = client.knownAccounts.first, last.email == nil, last.device != nil {
      say("First, sign in to the guest account that this machine has.")
      _ = try touch(nil, as: last) { throw Problem.signInRequired }
    }
    var link = given
    var email =
      try link != nil
      ? ""
      : field("email", "Email", run.options["email"]) {
        EmailAddress(new: $0) == nil ? [EmailAddress.advice] : []
      }
    let name = try field("name", "Full name", run.options["name"]) {
      Registration.faults(inName: $0).map(\.detail)
    }
    var password = try run.options.has("no-password") ? nil : newPassword(policy)
    while true {
      do {
        let user = try send(Registration(email: email, name: name, password: password), link)
        if !user.verified {
          say(
            "We have mailed a link to \(user.email ?? email). Open it in a browser, or run: biodctl account open LINK"
          )
        }
        return try welcome(user)
      } catch let problem as Problem {
        // What was typed is kept.
        if problem.kind == .linkRequired {
          say(problem.description)
          link = try pastedLink(.join)
          guard link != nil else { return }
        } else if !run.isInteractive {
          throw problem
        } else if problem.faults.first?.field == .email, link == nil {
          say("\(problem). If it is yours, run: biodctl account login")
          email = try field("email", "Email", nil) { _ in [] }
        } else if problem.faults.first?.field == .password {
          say("  \(problem)")
          password = try newPassword(policy, explaining: false)
        } else {
          guard problem.kind == .unavailable,
            try run.readAnswer("\(problem) [Y/n]")?.lowercased().hasPrefix("n") == false
          else { throw problem }
        }
      }
    }
  }

  private func send(_ form: Registration, _ link: MailedLink?) throws -> User {
    try recently {
      try wait { client in
        guard let link else { return try await client.register(form) }
        return try await client.register(name: form.name, password: form.password, link: link)
      }
    }
  }

  /// Has `use` take a new password. At a terminal, one that the server finds too easy to guess is asked for again.
  func withNewPassword<Answer>(_ use: (String) throws -> Answer) throws -> Answer {
    let policy = try wait { try await $0.serverInfo() }.passwordPolicy
    var password = try newPassword(policy)
    while true {
      do { return try use(password) } catch let problem as Problem {
        guard run.isInteractive, problem.faults.first?.field == .password else { throw problem }
        say("  \(problem)")
        password = try newPassword(policy, explaining: false)
      }
    }
  }

  /// At a terminal it is typed twice, and asked for again until it will do.
  private func newPassword(_ policy: PasswordPolicy, explaining: Bool = true) throws -> String {
    guard run.isInteractive else { return try run.requireSecret("The password") }
    if explaining {
      say("The password needs: " + policy.rules.map { $0.label.lowercased() }.joined(separator: ", ") + ".")
    }
    while true {
      let password = try run.requireSecret("New password")
      var faults = policy.faults(in: password, confirmation: nil)
      if faults.isEmpty {
        faults = policy.faults(in: password, confirmation: try run.requireSecret("Repeat it"))
      }
      guard !faults.isEmpty else { return password }
      for fault in faults { say("  " + fault.detail) }
    }
  }

  /// Where nobody can be asked again, the server names every fault together.
  private func field(_ option: String, _ prompt: String, _ given: String?, faults: (String) -> [String])
    throws -> String
  {
    guard let value = try given ?? run.readAnswer(prompt) else {
      throw Problem(.invalidRequest, "\(prompt) is needed. Give it with --\(option).")
    }
    guard run.isInteractive, let fault = faults(value).first else { return value }
    say("  " + fault)
    return try field(option, prompt, nil, faults: faults)
  }
}
