import BiodAccounts
import BiodHTTPServer
import BiodTextFormats

// Leaving for a provider, and coming back.
extension Pages {
  /// The errors that mean the user said no: OAuth's, and Apple's own.
  private static let cancellations = ["access_denied", "user_cancelled_authorize"]

  var providerRoutes: [Route] {
    [
      route("GET", "/auth/{id}", limited: true) { browser in
        let again = (try? accounts.access.user(of: browser.requester)) != nil
        return try redirectToProvider(
          &browser, by: browser.anonymous, as: .browser(next: browser.next, again: again))
      },
      route("GET", "/connect/{id}", limited: true) { browser in
        try browser.requireOwnPage()
        guard browser.cookie(.session) != nil else { throw Problem.signInRequired }
        return try redirectToProvider(
          &browser, by: browser.requester, as: .browser(next: Notice.linked.on("/account"), again: false))
      },
      route("GET", "/callback/{id}", limited: true) { try comeBack(&$0) },
      // From another site by design. The state and the sign-in's cookie stand in for the form token.
      route("POST", "/callback/{id}", limited: true) { try comeBack(&$0) },
      post("/first-proof", again: { explain($0.problem ?? .noSuchAddress) }) { browser in
        let form = ProviderCode(
          code: browser["code"], verifier: browser.formToken, madeAccount: browser.madeAccount)
        return browser.enter(try accounts.providerSignIns.signIn(form, by: browser.requester), at: "/account")
      },
    ]
  }

  private func redirectToProvider(
    _ browser: inout Browser, by requester: Requester, as recipient: ProviderSignIn.Recipient
  ) throws -> HTTPResponse {
    let provider = try providers.named(browser.call.id)
    try provider.requireReachable()
    let (attempt, state) = try accounts.providerSignIns.begin(
      with: provider.id, recipient, ticket: browser["app"], by: requester)
    // A Lax cookie would not come with another site's POST.
    browser.set(.providerState, to: state, sameSite: provider.postsAnswer ? "None" : "Lax")
    return .seeOther(try provider.url(for: attempt, state: state))
  }

  private func comeBack(_ browser: inout Browser) throws -> HTTPResponse {
    let (provider, requester) = (try providers.named(browser.call.id), browser.requester)
    // Some providers leave the state off an error. Ending the browser's own sign-in is all that can follow.
    let state =
      browser["state"].isEmpty && !browser["error"].isEmpty
      ? browser.cookie(.providerState) ?? "" : browser["state"]
    let attempt = try accounts.providerSignIns.end(
      with: provider.id, state: state, cookie: browser.cookie(.providerState), by: requester)
    browser.set(.providerState, to: nil)
    let outcome = try readAnswer(provider, browser, after: attempt)
    switch (attempt.recipient, outcome) {
    case (.browser(let next, _), .success(let identity)):
      do {
        let grant = try accounts.providerSignIns.signIn(identity, after: attempt, by: requester)
        return browser.enter(grant, at: next)
      } catch let question as Problem where question.kind == .answerRequired {
        // Only this browser can answer, since only it has the form token.
        let code = try accounts.providerSignIns.issueCode(
          for: identity, after: attempt, challenge: pkceChallenge(of: browser.formToken), by: requester)
        return askWhoMadeAccount(question, for: browser) { [browser] in
          browser.form(
            "/first-proof", button: $1, isQuiet: true,
            "\(browser.hidden("code", code))\(browser.hidden("made", $0))")
        }
      }
    case (.browser, .failure(let problem)):
      return problem.kind == .cancelled ? .seeOther(Notice.cancelled.on("/sign-in")) : explain(problem)
    case (.app(let redirect, let challenge), .success(let identity)):
      let code = try accounts.providerSignIns.issueCode(
        for: identity, after: attempt, challenge: challenge, by: requester)
      return .seeOther(redirect + "?" + Form.encode(["code": code]))
    case (.app(let redirect, _), .failure(let problem)):
      return .seeOther(redirect + "?error=" + (problem.kind == .cancelled ? "access_denied" : "server_error"))
    }
  }

  /// Whatever is not a sign-in is audited.
  private func readAnswer(_ provider: Provider, _ browser: Browser, after attempt: ProviderSignIn) throws
    -> Result<Identity, Problem>
  {
    let isCancelled = Self.cancellations.contains(browser["error"])
    do {
      guard browser["error"].isEmpty else {
        throw Provider.Rejection(description: String(browser["error"].printable.prefix(60)))
      }
      return .success(try provider.identity(code: browser["code"], user: browser["user"], after: attempt))
    } catch {
      try accounts.providerSignIns.abandon(
        attempt, cancelled: isCancelled, because: "\(error)", by: browser.requester)
      return .failure(
        error as? Problem
          ?? Problem(
            isCancelled ? .cancelled : .invalidRequest,
            "\(provider.name)'s answer could not be accepted. Try again, or sign in another way."))
    }
  }
}
