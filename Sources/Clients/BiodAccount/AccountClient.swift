import BiodPosix

/// An app's way to a `biod-server`.
///
/// ```swift
/// let account = try AccountClient(app: "org.example.clinic", server: "https://accounts.example.org")
/// if (try? await account.resume()) == nil {
///   try await account.signInWithDevice(reason: "Open the patient list", using: .finger)
/// }
/// ```
///
/// While someone is signed in, it refreshes the tokens, reports activity and applies the idle limit by itself.
public final class AccountClient: AccountService {
  /// Where the tokens are kept.
  public enum TokenStorage: Sendable {
    /// In `biod`, so that a new process resumes the session. Where no `biod` runs, in memory.
    case keychain
    /// In this process alone, so that every launch asks again.
    case memory
  }

  let app: String
  let biod: Biod
  let link: ServerLink
  let known: KnownAccounts
  let keeper: SessionKeeper
  /// A statement that the server wants a password with. It is good for one try.
  let firstStep = Lock<(proof: DeviceProof, email: String?, until: ContinuousClock.Instant)?>(nil)
  /// What was last audited, and what stopped a sign-in by device and waits for a session to be audited in.
  let obstacle = Lock<(told: FingerObstacle?, waiting: FingerObstacle?)>((nil, nil))
  /// Goes up at each sign-in, which ends the timer of the one before.
  private let timerNumber = Lock(0)

  /// - Parameters:
  ///   - app: Names the app's tokens, keys and remembered choices: up to 64 letters, digits, `.`, `-` and `_`.
  ///   - server: `https://HOST[:PORT]`. Plain HTTP is refused, except to loopback.
  ///   - tokens: Where to keep the tokens.
  ///   - linkScheme: A URL scheme that the app has registered with the desktop, such as `org.example.clinic`.
  ///     The page of each link that the app has mailed then offers to open it there. See ``MailedLink``.
  ///   - biod: The daemon. Set its `onProgress` to hear when to touch the reader.
  public convenience init(
    app: String, server: String, tokens: TokenStorage = .keychain, linkScheme: String? = nil,
    biod: Biod = Biod()
  )
    throws(Problem)
  {
    try self.init(
      app: app, server: server, tokens: tokens, linkScheme: linkScheme, biod: biod,
      folder: Self.folder(of: app), clock: Timestamp.now
    )
  }

  package init(
    app: String, server: String, tokens: TokenStorage, linkScheme: String? = nil, biod: Biod, folder: String,
    clock: @escaping @Sendable () -> Timestamp
  ) throws(Problem) {
    guard (1...64).contains(app.count), app.first?.isLetter == true,
      app.allSatisfy({ $0.isASCII && ($0.isLetter || $0.isNumber || ".-_".contains($0)) })
    else {
      throw Problem(
        .invalidRequest,
        "An app's name starts with a letter, and has up to 64 letters, digits, dots, - and _.")
    }
    let scheme = linkScheme.flatMap(LinkScheme.init)
    guard scheme != nil || linkScheme == nil else {
      throw Problem(.invalidRequest, "linkScheme must be \(LinkScheme.advice).")
    }
    (self.app, self.biod) = (app, biod)
    link = ServerLink(origin: try Origin(server: server), linkScheme: scheme)
    known = KnownAccounts(folder: folder, name: "server-" + link.label)
    let keychain =
      tokens == .keychain
      ? TokenKeychain(
        biod: biod, name: "\(app)/session/\(link.label)", marker: "\(folder)/\(known.name).signed-out") : nil
    keeper = SessionKeeper(link: link, biod: biod, keychain: keychain, known: known, clock: clock)
  }

  package static func folder(of app: String) -> String {
    "\(ThisProcess.stateFolder ?? "/nonexistent")/biod/\(app)"
  }

  package var origin: Origin { link.origin }

  /// The last one used is first.
  package var knownAccounts: [KnownAccount] { known.all }

  /// False if the session will end with this process.
  public var isSessionKept: Bool { keeper.isShared }

  /// The email that last signed in on this machine, to fill a form with.
  public var lastEmail: String? { known.all.first?.email }

  public var state: AccountState { keeper.feed.state }

  public var knowsAccount: Bool { !known.all.isEmpty }

  public func states() -> AsyncStream<AccountState> { keeper.feed.states() }

  /// The operator's name, the password policy and the providers.
  public func serverInfo() async throws(Problem) -> ServerInfo {
    try await blocking { try $0.link.call("GET", "server") }
  }

  @discardableResult
  public func resume() async throws(Problem) -> User { try await signingIn { try $0.keeper.resume() } }

  @discardableResult
  public func register(_ form: Registration) async throws(Problem) -> User {
    try await signingIn { client in
      if case .signedIn(let user, _) = client.keeper.current, user.guest {
        defer { client.keeper.renewIdleLimit() }
        return try client.keeper.update { try client.link.call("POST", "account/upgrade", form, token: $0) }
      }
      return try client.keeper.adopt(client.link.call("POST", "accounts", form), isNewAccount: true)
    }
  }

  @discardableResult
  public func continueAsGuest() async throws(Problem) -> User {
    try await signingIn { try $0.keeper.adopt($0.link.call("POST", "guests"), isNewAccount: true) }
  }

  @discardableResult
  public func signIn(email: String, password: String) async throws(Problem) -> User {
    let step = firstStep.withLock { $0.take() }
    let isMeant = step.map { .now < $0.until && $0.email == EmailAddress(email)?.text } == true
    return try await enter(
      by: "password",
      PasswordSignIn(
        email: email, password: password, secondStep: isMeant ? step?.proof : nil,
        knownClient: knownClient(of: email)),
      email: email)
  }

  public func accessToken() async throws(Problem) -> String {
    try await blocking { try $0.keeper.backendToken() }
  }

  public func accessToken(audience: String) async throws(Problem) -> String {
    try await blocking { try $0.keeper.token(for: Audience(audience)) }
  }

  public func noteActivity() { keeper.noteActivity() }

  @discardableResult
  public func signOut() async -> Bool {
    firstStep.withLock { $0 = nil }
    return (try? await blocking { $0.keeper.signOut() }) == true
  }

  /// What the timer does each second.
  package func tick() async { try? await blocking { $0.keeper.tick() } }

  func knownClient(of email: String) -> String? {
    known.all.first { $0.email != nil && $0.email == EmailAddress(email)?.text }?.knownClient
  }

  func enter(by method: String, _ body: some Encodable & Sendable, email: String? = nil) async throws(Problem)
    -> User
  {
    let user = try await signingIn {
      try $0.keeper.adopt($0.link.call("POST", "sign-in/\(method)", body, device: $0.device(of: email)))
    }
    await noticeRevocation()
    await report(obstacle.withLock { $0.waiting.take() })
    return user
  }

  func signingIn(_ attempt: @escaping @Sendable (AccountClient) throws -> User) async throws(Problem) -> User
  {
    try await signingIn(awaiting: { try await blocking(attempt) })
  }

  func signingIn(awaiting attempt: () async throws -> User) async throws(Problem) -> User {
    let user = try await keeper.feed.signingIn(current: { keeper.current }, attempt)
    try? startTimer()  // Without it, each call still refreshes and applies the idle limit.
    return user
  }

  /// A thread, since a task would start Dispatch's pool in a program that has no other use for it.
  private func startTimer() throws {
    let number = timerNumber.withLock {
      $0 += 1
      return $0
    }
    try startThread { [weak self] in
      while true {
        sleepThread(for: .seconds(1))
        guard let self, timerNumber.withLock({ $0 }) == number, keeper.current != nil else { return }
        keeper.tick()
      }
    }
  }

  /// A call of the API by the signed-in user.
  func ask<Answer: Decodable & Sendable>(
    _ method: String, _ path: String, _ body: (any Encodable & Sendable)? = nil
  )
    async throws(Problem) -> Answer
  {
    try await blocking { client in
      try client.keeper.use { try client.link.call(method, path, body, token: $0) }
    }
  }

  func tell(_ method: String, _ path: String, _ body: (any Encodable & Sendable)? = nil) async throws(Problem)
  {
    let _: ServerLink.Done = try await ask(method, path, body)
  }

  func blocking<Answer: Sendable>(_ work: @escaping @Sendable (AccountClient) throws -> Answer)
    async throws(Problem) -> Answer
  {
    do { return try await onOwnThread { try work(self) } } catch { throw Problem(error) }
  }
}
