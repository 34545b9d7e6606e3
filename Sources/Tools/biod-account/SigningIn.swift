import BiodAccount
import BiodConsole
import BiodDaemonConsole
import BiodPosix

extension Command {
  static let login = Command(
    name: "login",
    syntax: "[--with password|device|link|PROVIDER] [--email ADDRESS] [--made-account yes|no] [--yes]",
    summary: "Sign in",
    details:
      "By default it is the device, if that is enabled, and otherwise the password. A provider opens in the browser.",
    examples: ["biodctl account login", "biodctl account login --with google"], flags: ["yes"],
    valued: ["with", "email", "made-account"]
  ) { run in
    let command = try AccountInvocation(run)
    try command.confirmLeavingGuest("Sign in to another?")
    if let user = try command.signIn(with: run.options["with"]?.trimmed.lowercased()) {
      try command.welcome(user)
    }
  }

  static let whoami = Command(
    name: "whoami", summary: "Show who is signed in", examples: ["biodctl account whoami --json"]
  ) { run in
    let command = try AccountInvocation(run)
    try command.show(command.resume(), withDates: true)
  }

  static let token = Command(
    name: "token", syntax: "[--audience URL]", summary: "Print a bearer token for a backend",
    details: """
      It can change nothing in the account. The backend checks it with the server's GET /v1/session. With
      --audience it is a JWT for that backend alone, which lasts five minutes and is checked against the server's
      /.well-known/jwks.json.
      """,
    examples: [
      #"curl -H "Authorization: Bearer $(biodctl account token)" https://api.example.org/"#,
      "biodctl account token --audience https://api.example.org",
    ], valued: ["audience"]
  ) { run in
    let audience: String?
    do { audience = try run.options["audience"].map { try Audience($0).url } } catch {
      throw Refusal(.invalidInput, "\(error)")
    }
    let command = try AccountInvocation(resuming: run)
    let token = try command.wait {
      guard let audience else { return try await $0.accessToken() }
      return try await $0.accessToken(audience: audience)
    }
    try run.finish(["token": token], [token])
  }

  static let logout = Command(
    name: "logout", syntax: "[--yes]", summary: "End the session, and delete its tokens",
    examples: ["biodctl account logout"], flags: ["yes"]
  ) { run in
    let command = try AccountInvocation(run)
    try command.confirmLeavingGuest("Sign out?")
    let isTold = try command.wait { await $0.signOut() }
    let outcome =
      if isTold {
        "Signed out."
      } else if !run.isDaemonRunning {
        "Signed out. biod is not running; if it has kept a session, the next command with it ends that."
      } else {
        "Signed out here. The server could not be told, so a token in use works until it has been idle."
      }
    try run.finish(["signedIn": false, "serverTold": isTold], [outcome])
  }

  static let delete = Command(
    name: "delete", syntax: "[--with finger|passcode|password] [--yes]",
    summary: "Delete your account for good",
    details:
      "If this device is enabled, deleting its key then takes your finger, passcode or system password.",
    examples: ["biodctl account delete"], flags: ["yes"], valued: ["with"]
  ) { run in
    let command = try AccountInvocation(run)
    let user = try command.resume()
    try run.confirm("Delete the account of \(user.email ?? user.name) at \(command.client.origin) for good?")
    for key in try command.recently({ try command.wait { try await $0.deleteAccountAtServer() } }) {
      do {
        _ = try run.withProof(to: "delete the key \(key)") {
          try run.call(DeleteKey(user: nil, proof: $0, key: key))
        }
      } catch {
        guard (error as? Refusal)?.kind != .notFound else { continue }
        say("The device's key is still there: \(error)")
        say("To remove it, run: biodctl key delete \(key)")
      }
    }
    try run.finish(["deleted": user.id], ["The account is deleted."])
  }
}

extension AccountInvocation {
  /// Whether a guest is signed in who could not come back.
  func isGuestWithNoDevice() throws -> Bool {
    guard let last = client.knownAccounts.first, last.email == nil, last.device == nil else { return false }
    return try wait { try? await $0.resume() }?.guest == true
  }

  func confirmLeavingGuest(_ question: String) throws {
    guard try isGuestWithNoDevice() else { return }
    try run.confirm("A guest with no device cannot sign in again, so the account would be lost. \(question)")
  }

  /// Nil if a link was mailed, and is yet to be opened.
  func signIn(with method: String?) throws -> User? {
    switch method {
    case nil where known?.device != nil: return try signInByDeviceOrElse()
    case nil where known?.hasPassword == false:
      say(
        "This account had no password when it was last here. For another way, add --with password or --with PROVIDER."
      )
      return try signInByLink()
    case nil, "password": return try signInByPassword()
    case "device", "finger", "passcode": return try signInByDevice(method)
    case "link": return try signInByLink()
    case let provider?:
      let providers = try offeredProviders()
      guard providers.contains(provider) else {
        throw Problem(
          .invalidRequest,
          "--with takes one of: " + (["password", "device", "link"] + providers).joined(separator: ", "))
      }
      return try signIn(provider: provider, connecting: false)
    }
  }

  /// At a terminal, a wrong one gets two more tries.
  private func signInByPassword(tries: Int = 3) throws -> User {
    let email = try email()
    let password = try run.requireSecret("Password for \(email)")
    let attempt = { try wait { try await $0.signIn(email: email, password: password) } }
    do { return try attempt() } catch let problem as Problem {
      if problem.kind == .twoStepRequired, known?.device != nil {
        return try touch(nil, as: known, then: attempt)
      }
      guard problem.kind == .invalidCredentials, run.isInteractive, tries > 1 else { throw problem }
      say(problem.description)
      return try signInByPassword(tries: tries - 1)
    }
  }

  private func signInByDevice(_ method: String?) throws -> User {
    try touch(method, as: known) { try signInByPassword() }
  }

  /// Signs in by the device. If the account takes two steps, `second` is the other.
  func touch(_ method: String?, as known: KnownAccount?, then second: () throws -> User) throws -> User {

    let asksPasscode = method == "passcode" || method != "finger" && known?.device?.method == .passcode
    let passcode = try asksPasscode ? run.readSecret("Passcode")?.trimmed ?? "" : ""
    let proof = passcode.isEmpty ? Proof.finger : .passcode(passcode)
    do {
      return try run.discardingTyping {
        try wait { try await $0.signInWithDevice(as: known, reason: "Sign in to your account", using: proof) }
      }
    } catch let problem as Problem where problem.kind == .twoStepRequired {
      return try second()
    }
  }

  private func signInByDeviceOrElse() throws -> User? {
    if run.isInteractive {
      say("To sign in another way, press Ctrl-C and add --with password or --with link.")
    }
    do { return try signInByDevice(nil) } catch let problem as Problem {
      let mayRetry = [.wrongFinger, .wrongPasscode, .cancelled].contains(problem.kind)
      guard
        mayRetry || [.deviceUnusable, .unknownDevice, .invalidStatement, .unavailable].contains(problem.kind)
      else {
        throw problem
      }
      say(problem.description)
      let ways: KeyValuePairs = [
        "again": "Try again", "password": "Use my password", "link": "Mail me a sign-in link",
      ]
      let way = try run.choose(Array(ways.dropFirst(mayRetry ? 0 : 1))) ?? "password"
      return try signIn(with: way == "again" ? nil : way)
    }
  }

  private func signInByLink() throws -> User? {
    guard let link = try mail(.signIn) else { return nil }
    return try answering { made in try wait { try await $0.open(link, madeAccount: made) } }
  }

  /// At a terminal it waits for the link to be pasted.
  func mail(_ purpose: LinkPurpose) throws -> MailedLink? {
    let email = try email()
    try wait { try await $0.requestLink(purpose, email: email) }
    say(
      "If \(email) has an account, a link is on its way. It works once, within \(purpose.lifetime.inWords).")
    return try pastedLink(purpose)
  }

  /// Nil if nobody is there to paste it.
  func pastedLink(_ purpose: LinkPurpose) throws -> MailedLink? {
    if let pasted = try run.readAnswer("Paste the link here"), !pasted.isEmpty {
      return try MailedLink(pasted)
    }
    try run.finish(["mailed": purpose.rawValue], ["When it comes, run: biodctl account open LINK"])
    return nil
  }
}
