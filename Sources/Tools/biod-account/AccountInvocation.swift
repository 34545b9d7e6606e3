import BiodAccount
import BiodConsole
import BiodDaemonConsole
import BiodPosix

/// One run of an account command: its server, and the person at the keyboard.
struct AccountInvocation {
  private static let app = "biodctl"
  private static let folder = AccountClient.folder(of: app)

  let run: Invocation
  let client: AccountClient
  /// Whoever is signing in again, whatever the options say.
  private var returning: User?

  /// `fallback` is the server if none is named or remembered.
  init(_ run: Invocation, fallback: String? = nil) throws {
    self.run = run
    let remembered = (try? Files.text(Self.folder + "/server"))?.trimmed
    guard let server = try run.options["server"] ?? remembered ?? fallback ?? run.readAnswer("Server") else {
      throw Problem(
        .notFound, "No server is known yet. Run: biodctl account register --server URL, or login --server URL"
      )
    }
    client = try AccountClient(app: Self.app, server: server, biod: run.daemon)
  }

  /// For a command that takes a session.
  init(resuming run: Invocation) throws {
    try self.init(run)
    try resume()
  }

  /// The account that `--email` names, or else the last one used.
  var known: KnownAccount? {
    if let returning { return client.knownAccounts.first { $0.id == returning.id } }
    return run.options["email"].map { typed in
      client.knownAccounts.first { $0.email == EmailAddress(typed)?.text }
    }
      ?? client.knownAccounts.first
  }

  func email() throws -> String {
    guard let email = try returning?.email ?? run.options["email"] ?? known?.email ?? run.readAnswer("Email")
    else {
      throw Problem(.invalidRequest, "Say whose account it is, with --email ADDRESS")
    }
    return email
  }

  /// Waits for a call of the library. At a terminal, one that finds no network can be tried again.
  @discardableResult
  func wait<Answer: Sendable>(_ call: @escaping @Sendable (AccountClient) async throws -> Answer) throws
    -> Answer
  {
    while true {
      do { return try CallingThread.run { [client] in try await call(client) } } catch Problem.offline {
        guard let answer = try run.readAnswer("\(Problem.offline). Try again? [Y/n]"),
          !answer.lowercased().hasPrefix("n")
        else {
          throw Problem(.offline, "\(Problem.offline). Try again when \(client.origin) can be reached.")
        }
      }
    }
  }

  /// For a sign-in by a link or a provider, which may be the first proof of an email: asks the server's question, and
  /// tries again with the answer.
  func answering(_ attempt: (_ madeAccount: Bool?) throws -> User) throws -> User {
    enum Answer: String, CaseIterable { case yes, no }
    let given: Answer? = try run.choice("made-account")
    do { return try attempt(given.map { $0 == .yes }) } catch let question as Problem
      where question.kind == .answerRequired
    {
      guard run.isInteractive else {
        throw Problem(question.kind, "\(question) Nobody can be asked; add --made-account yes or no.")
      }
      say(question.description)
      // Either answer changes something for good, so Enter gives neither.
      while let typed = try run.readAnswer("Type yes or no")?.lowercased() {
        if let made = ["yes": true, "y": true, "no": false, "n": false][typed] { return try attempt(made) }
      }
      throw Problem(.cancelled, "Nothing was changed.")
    }
  }

  /// The kept session's user. With no `biod` to keep one, the password signs in for just this command.
  @discardableResult
  func resume() throws -> User {
    do { return try wait { try await $0.resume() } } catch let problem as Problem
      where problem.endsSession
    {
      if problem.kind == .sessionExpired { say(Problem.sessionExpired.description) }
      if !run.isDaemonRunning, let email = known?.email,
        let password = try run.readSecret("Password for \(email)")
      {
        return try wait { try await $0.signIn(email: email, password: password) }
      }
      let next = client.knowsAccount ? "login" : "register, or login if you have an account"
      throw Problem(.signInRequired, "\(Problem.signInRequired). Run: biodctl account \(next)")
    }
  }

  /// For a change that takes a recent sign-in: signs in again if the server asks for that.
  @discardableResult
  func recently<Answer>(_ change: () throws -> Answer) throws -> Answer {
    do { return try change() } catch let problem as Problem where problem.kind == .recentSignInRequired {
      say(problem.description)
      guard case .signedIn(let user, _) = client.state else { throw problem }
      var again = self
      again.returning = user
      let hasOwnWay = user.hasPassword || again.known?.device != nil
      let offered = try hasOwnWay ? [] : offeredProviders()
      let provider = user.providers.first(where: offered.contains)
      guard let back = try again.signIn(with: provider) else { throw problem }
      guard back.id == user.id else {
        // Or the same command again would make the change to that account.
        try wait { await $0.signOut() }
        throw Problem(
          .conflict, "That was another account, so nothing was changed. Run: biodctl account login")
      }
      return try change()
    }
  }

  func offeredProviders() throws -> [String] { try wait { try await $0.serverInfo() }.providers.map(\.id) }

  func rememberServer() {
    try? Files.writeDurably(Array("\(client.origin)\n".utf8), named: "server", in: Self.folder)
  }

  /// What follows every sign-in.
  func welcome(_ user: User) throws {
    rememberServer()
    if !client.isSessionKept {
      say("biod is not running, so this sign-in is not kept, and the next command will ask again.")
    }
    try show(user)
    if user.email != nil, !user.hasPassword, user.providers.isEmpty {
      say("This account has no password. To set one, run: biodctl account password change")
    }
    if user.guest, known?.device == nil {
      say(
        "A guest stays signed in here. Signing out loses the account, unless you enable this device or register."
      )
    }
    if run.isInteractive { try makeOffer() }
  }

  func show(_ user: User, withDates: Bool = false) throws {
    struct Shown: Encodable {
      let user: User
      let extras: [String: String]
      let offline: Bool

      func encode(to encoder: any Encoder) throws {
        try user.encode(to: encoder)
        try extras.encode(to: encoder)
        try ["offline": offline].encode(to: encoder)
      }
    }
    let isOffline = client.state == .signedIn(user, isOffline: true)
    let notes =
      (user.email == nil || user.verified ? "" : " (email not verified)") + (isOffline ? " (offline)" : "")
    let who = [user.name, user.email.map { "<\($0)>" } ?? ""].joined(separator: " ").trimmed
    let dates = [("Account made", user.created), ("Last sign-in", user.lastSignIn)].compactMap {
      label, time in
      time.map { "\(label): \(Timestamp.span($0)?.lowerBound.local ?? $0)" }
    }
    try run.finish(
      Shown(user: user, extras: ["server": client.origin.description], offline: isOffline),
      ["Signed in as \(who) at \(client.origin)\(notes)"] + (withDates ? dates : []))
  }
}
