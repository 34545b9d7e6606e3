import Accounts
import HTTPServer
import Posix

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
  /// Whether it costs something and takes no token, and so counts in full against the address's limit.
  let isLimited: Bool
  let answer: @Sendable (Call) throws -> HTTPResponse
  let meter: Meter

  init(
    _ method: String, _ path: String, limited: Bool = false,
    answer: @escaping @Sendable (Call) throws -> HTTPResponse
  ) {
    (self.method, self.path, isLimited, self.answer) = (method, path, limited, answer)
    meter = Meter(method: method, route: path)
  }
}

/// Finds each request's route, and counts, logs and explains what comes of it.
struct Router: Sendable {
  private let routes: [String: [Route]]
  private let addresses: Addresses
  private let pages: Pages
  private let lost = Route("other", "unknown") { _ in throw Problem.noSuchAddress }

  init(_ routes: [Route], addresses: Addresses, pages: Pages) {
    self.routes = Dictionary(grouping: routes, by: \.path)
    (self.addresses, self.pages) = (addresses, pages)
  }

  var meters: [Meter] { routes.sorted { $0.key < $1.key }.flatMap(\.value).map(\.meter) + [lost.meter] }

  func respond(to request: HTTPRequest) -> HTTPResponse {
    let start = ContinuousClock.now
    let (candidates, id) = routes(at: request.path)
    let method = request.method == "HEAD" ? "GET" : request.method
    let route = candidates.first { $0.method == method } ?? lost
    let call = Call(request: request, address: addresses.client(of: request), id: id)
    var response: HTTPResponse
    do {
      guard candidates.isEmpty || route.method == method else {
        throw Problem(.methodNotAllowed, "This address does not take that method.")
      }
      _ = try call.body()
      if route.isLimited || method != "GET" {
        try addresses.admit(call.address, cost: route.isLimited ? Addresses.strangersCost : 1)
      }
      response = try route.answer(call)
    } catch {
      let problem = Problem(explaining: error)
      let isPage = !request.path.hasPrefix("/v1/") && request.header("Accept")?.hasPrefix("text/html") == true
      response = isPage ? pages.explain(problem) : API.explain(problem)
      if problem.kind == .methodNotAllowed {
        response.headers.append(("Allow", candidates.map(\.method).joined(separator: ", ")))
      }
    }
    let seconds = (.now - start) / .seconds(1)
    route.meter.add(status: response.status, seconds: seconds)
    // A token check that passes is the bulk of the traffic, and says nothing.
    if method != "GET" || response.status >= 400 {
      JournalEntry(
        event: "request", method: route.method, route: route.path, status: response.status,
        milliseconds: (seconds * 1e5).rounded() / 100
      ).write()
    }
    return response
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
