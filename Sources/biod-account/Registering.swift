import BiodAccount
import Console

extension Command {
  static let register = Command(
    name: "register", syntax: "[--email ADDRESS] [--name TEXT] [--guest] [--no-password]",
    summary: "Make an account, and sign in",
    details: """
      It asks for whatever is not given. A guest has no email, and keeps the account on registering later. An
      account with no password signs in by device, and by mailed link.
      """,
    examples: [
      #"biodctl account register --server https://accounts.example.org --email ada@example.org --name "Ada""#
    ],
    flags: ["guest", "no-password"], valued: ["email", "name"]
  ) { run in
    let visit = try Visit(run)
    if run.options.has("guest") { return try visit.welcome(visit.wait { try await $0.continueAsGuest() }) }
    let policy = try visit.wait { try await $0.serverInfo() }.passwordPolicy
    // A guest keeps their account, so must be signed in to it.
    let isSignedIn = try visit.wait { (try? await $0.resume()) != nil }
    if !isSignedIn, let last = visit.client.knownAccounts.first, last.email == nil, last.device != nil {
      say("First, sign in to the guest account that this machine has.")
      _ = try visit.touch(nil, as: last) { throw Problem.signInRequired }
    }
    var email = try visit.field("email", "Email", run.options["email"]) {
      EmailAddress($0) == nil ? [EmailAddress.advice] : []
    }
    let name = try visit.field("name", "Full name", run.options["name"]) {
      Registration.faults(inName: $0).map(\.detail)
    }
    let password = try run.options.has("no-password") ? nil : visit.newPassword(policy)
    while true {
      let form = Registration(email: email, name: name, password: password)
      let user: User
      do { user = try visit.recently { try visit.wait { try await $0.register(form) } } } catch let problem
        as Problem
      {
        // What was typed is kept.
        guard run.isInteractive else { throw problem }
        if problem.faults.first?.field == .email {
          say("\(problem). If it is yours, run: biodctl account login")
          email = try visit.field("email", "Email", nil) { _ in [] }
        } else {
          guard problem.kind == .unavailable,
            try run.readAnswer("\(problem) [Y/n]")?.lowercased().hasPrefix("n") == false
          else { throw problem }
        }
        continue
      }
      say(
        "We have mailed a link to \(user.email ?? email). Open it in a browser, or run: biodctl account open LINK"
      )
      return try visit.welcome(user)
    }
  }
}

extension Visit {
  /// At a terminal it is typed twice, and asked for again until it will do.
  func newPassword(_ policy: PasswordPolicy) throws -> String {
    guard run.isInteractive else { return try run.requireSecret("The password") }
    say("The password needs: " + policy.rules.map { $0.label.lowercased() }.joined(separator: ", ") + ".")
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
  fileprivate func field(_ option: String, _ prompt: String, _ given: String?, faults: (String) -> [String])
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
