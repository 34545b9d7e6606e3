import BiodAccounts
import BiodHTTPServer
import BiodPosix

/// A request that has found its route.
struct Call {
  let request: HTTPRequest
  let address: IPAddress
  /// The last part of the path, where the route's ends in `{id}`.
  let id: String

  func body() throws(Problem) -> [UInt8] {
    guard let body = request.body else {
      throw Problem(.tooLarge, "A request's body may be \(HTTPServer.bodyLimit >> 10) KiB at most.")
    }
    return body
  }
}

struct Route: Sendable {
  let method: String
  let path: String
  /// Whether it is costly, as a password's hash or a mail is, and so counts in full against the address's limit.
  let isLimited: Bool
  let answer: @Sendable (Call) throws -> HTTPResponse
  /// What it is counted under.
  let labels: String

  init(
    _ method: String, _ path: String, limited: Bool = false,
    answer: @escaping @Sendable (Call) throws -> HTTPResponse
  ) {
    (self.method, self.path, isLimited, self.answer) = (method, path, limited, answer)
    labels = #"method="\#(method)",route="\#(path)""#
  }
}

/// Finds each request's route, and counts, logs and explains what comes of it.
struct Router: Sendable {
  private static let tooManyHeaders = Problem(
    .headersTooLarge,
    "A request's address and headers may be \(HTTPServer.headerLimit >> 10) KiB, with \(HTTPServer.fieldLimit) headers, "
      + "cookies and parameters. In a browser, clear the cookies of this site and its domain.")
  private static let lost = Route("other", "unknown") { _ in throw Problem.noSuchAddress }

  /// By path.
  let routes: [String: [Route]]
  let addresses: Addresses
  let crossOrigin: CrossOrigin
  let pages: Pages
  let metrics: Metrics

  func respond(to request: HTTPRequest) -> HTTPResponse {
    let start = ContinuousClock.now
    // No route has anything but ASCII, which is quick to compare.
    let (path, asked) = (request.path.asciiOrEmpty, request.method.asciiOrEmpty)
    let (candidates, id) = routes(at: path)
    let method = asked == "HEAD" ? "GET" : asked
    let route = candidates.first { $0.method == method } ?? Self.lost
    let call = Call(request: request, address: addresses.client(of: request), id: id)
    let sharing = crossOrigin.headers(for: call, at: path)
    if var permission = crossOrigin.preflight(call, for: candidates) {
      permission.headers += sharing
      return permission
    }
    var response: HTTPResponse
    do {
      guard !request.hasTooManyHeaders else { throw Self.tooManyHeaders }
      guard candidates.isEmpty || route.method == method else {
        throw Problem(.methodNotAllowed, "This address does not take that method.")
      }
      _ = try call.body()
      if route.isLimited || method != "GET" {
        try addresses.admit(call.address, isCostly: route.isLimited) { sessionID(of: call, at: route) }
      }
      if method != "GET" { try call.requireUsableLinkScheme() }
      response = try route.answer(call)
    } catch {
      let problem = Problem(explaining: error)
      let isPage = !path.hasPrefix("/v1/") && call.header("Accept")?.hasPrefix("text/html") == true
      response = isPage ? pages.explain(problem) : API.explain(problem)
      if problem.kind == .methodNotAllowed {
        response.headers.append(("Allow", candidates.map(\.method).joined(separator: ", ")))
      }
    }
    response.headers += sharing
    if route.isLimited || route.path == Pages.passwordCheck { response.wipeTraces(ofPasswordIn: request) }
    let seconds = (.now - start) / .seconds(1)
    metrics.countAnswer(of: route, status: response.status, seconds: seconds)
    // A token check that passes is the bulk of the traffic, and says nothing.
    if method != "GET" || response.status >= 400 {
      JournalEntry(
        event: "request", method: route.method, route: route.path, status: response.status,
        milliseconds: (seconds * 1e5).rounded() / 100
      ).write()
    }
    return response
  }

  /// By the token that the request has, wherever its route takes it from.
  private func sessionID(of call: Call, at route: Route) -> String? {
    let token =
      switch route.path {
      case "/v1/session/refresh": (try? call.json(Refresh.self))?.refreshToken
      case let path where path.hasPrefix("/v1/"): call.bearerToken
      default: call.request.cookie(Browser.Cookie.session.name(isTLS: pages.isTLS))
      }
    return token.flatMap(pages.accounts.sessions.sessionID)
  }

  private func routes(at path: String) -> ([Route], id: String) {
    if let exact = routes[path] { return (exact, "") }
    guard let slash = path.lastIndex(of: "/"), case let id = path[slash...].dropFirst(), !id.isEmpty else {
      return ([], "")
    }
    return (routes[path[...slash] + "{id}"] ?? [], String(id))
  }
}

extension Problem {
  /// What to tell the user of any error. One that is the server's own is logged, and its cause kept back.
  init(explaining error: any Error) {
    if let problem = error as? Problem {
      self = problem
      return
    }
    let breakdown = error as? Breakdown
    JournalEntry.failure("failure", breakdown?.cause ?? error)
    self =
      breakdown?.problem
      ?? Problem(.unavailable, "The service is temporarily unavailable. Please try again.", retryAfter: 1)
  }
}
