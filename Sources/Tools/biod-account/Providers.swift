import BiodAccount
import BiodConsole
import BiodHTTPServer
import BiodPosix
import BiodSodium
import Dispatch

extension Command {
  static let connect = Command(
    name: "connect", syntax: "PROVIDER", summary: "Add a provider, such as google, to your account",
    examples: ["biodctl account connect google"], operands: 1...1
  ) { run in
    let command = try AccountInvocation(resuming: run)
    try command.show(
      command.recently {
        try command.signIn(provider: run.options.operands[0].lowercased(), connecting: true)
      })
  }

  static let disconnect = Command(
    name: "disconnect", syntax: "PROVIDER", summary: "Stop a provider from signing in to your account",
    examples: ["biodctl account disconnect google"], operands: 1...1
  ) { run in
    let (command, provider) = (try AccountInvocation(resuming: run), run.options.operands[0])
    try command.wait { try await $0.disconnect(provider: provider) }
    try run.finish(["disconnected": provider], ["Disconnected."])
  }
}

extension AccountInvocation {
  /// Opens the browser, and waits on loopback for it to come back (RFC 8252).
  func signIn(provider: String, connecting: Bool) throws -> User {
    let (listener, port) = try TCPSocket.listen(on: .loopback, port: 0)
    let receiver = RedirectReceiver()
    let server = try HTTPServer(listener: listener, respond: receiver.answer)
    defer { server.stop() }
    let redirect = "http://127.0.0.1:\(port)\(receiver.path)"
    let begun = try wait {
      try await $0.beginSignIn(provider: provider, redirect: redirect, connecting: connecting)
    }
    say("Go on in your browser. If it does not open, visit:")
    say(begun.url)
    let browser =
      ThisProcess.environment("BROWSER")?.split(separator: ":").first.map(String.init) ?? "xdg-open"
    _ = try? ThisProcess.start([browser, begun.url])
    let code = try receiver.code()
    return try answering { made in
      try wait { try await $0.finishSignIn(begun, code: code, madeAccount: made) }
    }
  }
}

/// Receives the browser's redirect, with the code that ends the sign-in.
private final class RedirectReceiver: Sendable {
  /// Random, as OAuth's state is, so that no other program or page can answer in its place.
  let path = "/" + randomText(bytes: 18)
  private let arrived = DispatchSemaphore(value: 0)
  private let result = Lock<Result<String, Problem>?>(nil)

  @Sendable func answer(_ request: HTTPRequest) -> HTTPResponse {
    guard request.path == path else { return HTTPResponse(404) }
    let failure =
      request.query("error") == "access_denied"
      ? "Sign-in was cancelled." : "The provider's answer could not be accepted."
    let code = request.query("code")
    result.withLock {
      $0 =
        $0 ?? code.map(Result.success)
        ?? .failure(Problem(.cancelled, failure + " Try again, or use another way."))
    }
    arrived.signal()
    let text = (code == nil ? failure + " " : "") + "You can close this tab, and go back to the terminal.\n"
    return HTTPResponse(200, type: "text/plain; charset=utf-8", body: Array(text.utf8))
  }

  /// It waits as long as the server waits for the provider.
  func code() throws -> String {
    _ = arrived.wait(timeout: .now() + 600)
    return try
      (result.withLock { $0 } ?? .failure(Problem(.cancelled, "The browser did not come back. Try again.")))
      .get()
  }
}
