import BiodPosix
import BiodSodium
import FoundationEssentials

/// A link from one of the server's mails, or the one under the app's own scheme that its page hands over.
public struct MailedLink: Sendable {
  public let purpose: LinkPurpose
  package let origin: Origin
  let token: String

  /// It may have spaces or angle brackets around it, as mail programs leave them.
  public init(_ text: String) throws(Problem) {
    let url = text.filter { !$0.isWhitespace && $0 != "<" && $0 != ">" }
    guard url.utf8.count <= 4096, let parts = URLComponents(string: url),
      let origin = parts.scheme.flatMap(LinkScheme.init) == nil
        ? Origin(of: url) : Origin(of: parts.queryItems?.first(where: { $0.name == "server" })?.value ?? ""),
      let purpose = LinkPurpose(rawValue: String(parts.path.dropFirst())),
      let token = parts.queryItems?.first(where: { $0.name == "token" })?.value
    else { throw Problem(.invalidRequest, "That is not a link from an account mail. Copy all of it.") }
    (self.purpose, self.origin, self.token) = (purpose, origin, token)
  }
}

/// A sign-in through a provider that is under way in the browser.
public struct ProviderSignIn: Sendable {
  /// What to open in the browser.
  public let url: String
  let verifier: String
}

// Mailed links, providers, and changes to how the account signs in.
extension AccountClient {
  /// Mails a sign-in or reset link, if an account has that email.
  public func requestLink(_ purpose: LinkPurpose, email: String) async throws(Problem) {
    try await blocking {
      try $0.link.send(
        "POST", "links", LinkRequest(email: email, purpose: purpose, knownClient: $0.knownClient(of: email)),
        device: $0.device(of: email))
    }
  }

  /// Mails the verification link again.
  public func resendVerification() async throws(Problem) { try await tell("POST", "account/verification") }

  /// Spends a link. A reset link takes `newPassword`, and a verification link a session of its account.
  /// `madeAccount` is the user's answer, after this has thrown ``Problem/Kind/answerRequired``.
  @discardableResult
  public func open(_ link: MailedLink, newPassword: String = "", madeAccount: Bool? = nil)
    async throws(Problem) -> User
  {
    try requireOwn(link)
    return switch link.purpose {
    case .signIn: try await enter(by: "link", LinkSignIn(token: link.token, madeAccount: madeAccount))
    case .reset:
      try await enter(
        by: "reset", PasswordReset(token: link.token, password: newPassword, madeAccount: madeAccount))
    case .verify: try await change("PUT", "account/verification", ["token": link.token])
    case .join:
      throw Problem(.invalidRequest, "That link makes an account, which takes a name. Register with it.")
    case .undo:
      throw Problem(
        .invalidRequest, "That link undoes a change of email, and signs nobody in. Open it in a browser.")
    }
  }

  /// Puts back the email that a link was mailed to when it was changed. Every session ends, and the password,
  /// devices, passkeys and added providers are removed.
  @discardableResult
  public func undoEmailChange(_ link: MailedLink) async throws(Problem) -> User {
    try requireOwn(link)
    return try await blocking {
      let user: User = try $0.link.call("POST", "account/email/undo", ["token": link.token])
      $0.keeper.remember(user)
      return user
    }
  }

  /// Makes an account for the email that a link to join was mailed to.
  @discardableResult
  public func register(name: String, password: String?, link: MailedLink) async throws(Problem) -> User {
    try requireOwn(link)
    var form = Registration(email: "", name: name, password: password)
    form.token = link.token
    return try await register(form)
  }

  /// Changes the user's full name.
  @discardableResult
  public func changeName(to name: String) async throws(Problem) -> User {
    try await change("PUT", "account/name", ["name": name])
  }

  /// Mails a verification link to a new address. The email changes when that is opened, and the old one is
  /// told. It takes a sign-in within the last five minutes.
  public func changeEmail(to email: String) async throws(Problem) {
    try await tell("POST", "account/email", ["email": email])
  }

  /// Starts a sign-in through a provider or, if `connecting`, adds it to the signed-in account. The browser
  /// comes back to `redirect`, a loopback URL that the app listens on, with `code` or `error` (RFC 8252).
  public func beginSignIn(provider: String, redirect: String, connecting: Bool = false) async throws(Problem)
    -> ProviderSignIn
  {
    let verifier = randomText()
    let body = ["provider": provider, "redirect": redirect, "challenge": pkceChallenge(of: verifier)]
    let answer: [String: String] =
      connecting
      ? try await ask("POST", "provider-visits", body)
      : try await blocking { try $0.link.call("POST", "provider-visits", body) }
    // It is handed to the desktop, which would open any scheme.
    guard let url = answer["url"], Origin(of: url) != nil else {
      throw Problem(.unavailable, "The server named an unsafe address for \(provider).")
    }
    return ProviderSignIn(url: url, verifier: verifier)
  }

  /// Ends it, with the `code` that the browser brought back. `madeAccount` is the user's answer, after this has
  /// thrown ``Problem/Kind/answerRequired``.
  @discardableResult
  public func finishSignIn(_ begun: ProviderSignIn, code: String, madeAccount: Bool? = nil)
    async throws(Problem) -> User
  {
    try await enter(
      by: "provider", ProviderCode(code: code, verifier: begun.verifier, madeAccount: madeAccount))
  }

  /// Ends every other session, and revokes every other device. `current` is nil if there is no password yet.
  public func changePassword(current: String?, to password: String) async throws(Problem) {
    let form = PasswordChange(
      current: current, password: password, keepDevice: try signedInAccount().device?.id)
    let grant: Grant = try await ask("PUT", "account/password", form)
    _ = try await signingIn { try $0.keeper.adopt(grant) }
  }

  /// Leaves the device key, and the mailed link to recover. It takes a verified email.
  public func removePassword() async throws(Problem) {
    _ = try await change("DELETE", "account/password", nil)
  }

  /// Chooses whether signing in takes the password and the device together.
  public func setTwoStep(_ mode: TwoStep) async throws(Problem) {
    _ = try await change("PUT", "account/two-step", ["mode": mode.rawValue])
  }

  /// Stops a provider from signing in to the account.
  public func disconnect(provider: String) async throws(Problem) {
    _ = try await change("DELETE", "providers/\(Self.pathPart(provider))", nil)
  }

  /// Deletes the account for good, and signs out. It takes a sign-in within the last five minutes.
  ///
  /// It then deletes this machine's keys for the account, which takes `proof`. Returns the names of those that are
  /// left because that failed, for ``Biod/deleteKey(named:using:)``.
  @discardableResult
  public func deleteAccount(using proof: Proof = .finger) async throws(Problem) -> [String] {
    var left: [String] = []
    for key in try await deleteAccountAtServer() {
      do { try await biod.deleteKey(named: key, using: proof) } catch {
        if error.kind != .notFound { left.append(key) }
      }
    }
    return left
  }

  /// Returns the names of this machine's keys for it.
  package func deleteAccountAtServer() async throws(Problem) -> [String] {
    let account = try signedInAccount()
    try await tell("DELETE", "account")
    await signOut()
    try await blocking { try $0.known.update(account.id) { $0 = KnownAccount(id: account.id) } }
    return [account.key].compactMap { $0 } + account.spareKeys
  }

  /// The account's sessions that are live or can be restored, newest first.
  public func sessions() async throws(Problem) -> [SessionInfo] { try await ask("GET", "sessions") }

  /// Ends one of them.
  public func revokeSession(_ id: String) async throws(Problem) {
    try await tell("DELETE", "sessions/\(Self.pathPart(id))")
  }

  /// The account's passkeys, which are added and used on the server's own pages.
  public func passkeys() async throws(Problem) -> [Passkey] { try await ask("GET", "passkeys") }

  /// Stops one from signing in, and ends its sessions.
  public func revokePasskey(_ id: String) async throws(Problem) {
    try await tell("DELETE", "passkeys/\(Self.pathPart(id))")
  }

  private func requireOwn(_ link: MailedLink) throws(Problem) {
    guard link.origin.isSameServer(as: origin) else {
      throw Problem(.notFound, "That link is for \(link.origin), and your server is \(origin).")
    }
  }

  private func change(_ method: String, _ path: String, _ body: [String: String]?) async throws(Problem)
    -> User
  {
    try await blocking { client in
      try client.keeper.update { try client.link.call(method, path, body, token: $0) }
    }
  }
}
