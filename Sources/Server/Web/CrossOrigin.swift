import BiodAccounts
import BiodHTTPServer

/// Which other sites' scripts may call the API (CORS). The pages are never open to them, and no answer allows cookies.
struct CrossOrigin: Sendable {
  private let origins: [String]

  init(_ settings: ServerSettings) throws {
    let expected =
      "origins such as https://app.example.org, http://localhost:3000, with no path and no *; plain HTTP is only for loopback"
    origins = try settings.server.list("cors-origins", expected) { try? Origin(server: $0).description }
  }

  /// Nil unless this is a listed origin asking whether it may use one of `routes`, which share a path.
  func preflight(_ call: Call, for routes: [Route]) -> HTTPResponse? {
    guard call.request.method.asciiOrEmpty == "OPTIONS", let path = routes.first?.path, covers(path),
      listedOrigin(of: call) != nil
    else { return nil }
    return HTTPResponse(
      204,
      headers: [
        ("Access-Control-Allow-Methods", routes.map(\.method).joined(separator: ", ")),
        ("Access-Control-Allow-Headers", "Authorization, Content-Type"), ("Access-Control-Max-Age", "600"),
      ])
  }

  /// For every answer, so that a script can read a refusal too.
  func headers(for call: Call, at path: String) -> [(name: String, value: String)] {
    guard covers(path) else { return [] }
    guard let origin = listedOrigin(of: call) else { return [("Vary", "Origin")] }
    return [
      ("Vary", "Origin"), ("Access-Control-Allow-Origin", origin),
      ("Access-Control-Expose-Headers", "Retry-After"),
    ]
  }

  private func covers(_ path: String) -> Bool {
    !origins.isEmpty && (path.hasPrefix("/v1/") || path.hasPrefix("/.well-known/") || path == "/openapi.json")
  }

  private func listedOrigin(of call: Call) -> String? {
    call.header("Origin").flatMap { origins.contains($0) ? $0 : nil }
  }
}
