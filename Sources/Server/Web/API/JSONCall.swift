import BiodAccounts
import BiodHTTPServer
import FoundationEssentials

extension Call {
  /// The API takes a token only from this header, never from a cookie, so no other site can ride a session.
  var bearerToken: String? {
    (request.header("Authorization")?.utf8).flatMap {
      $0.prefix(7).map { $0 | 0x20 }.elementsEqual("bearer ".utf8) ? String($0.dropFirst(7)) : nil
    }
  }

  var requester: Requester {
    var requester = Requester(address: address, token: bearerToken)
    requester.device = self.header(deviceHeader)
    requester.linkScheme = self.header(LinkScheme.header).flatMap(LinkScheme.init)
    return requester
  }

  func requireUsableLinkScheme() throws(Problem) {
    guard let scheme = header(LinkScheme.header), LinkScheme(scheme) == nil else { return }
    throw Problem(.invalidRequest, "\(LinkScheme.header) must be \(LinkScheme.advice).")
  }

  /// `JSONDecoder` refuses nesting past 512 levels.
  func json<Body: Decodable>(_ type: Body.Type = Body.self) throws(Problem) -> Body {
    guard header("Content-Type")?.lowercased().hasPrefix("application/json") == true else {
      throw Problem(.unsupportedMediaType, "Send JSON, with Content-Type: application/json.")
    }
    guard TextLimits.allow(json: try body()) else { throw TextLimits.refusal }
    let data = Data(try body())
    do { return try JSONDecoder().decode(type, from: data) } catch {
      let fault =
        (error as? DecodingError)?.field.map { "\($0) is missing, or is not as it should be" }
        ?? "The body is not a JSON object, or is nested too deep"
      throw Problem(.invalidRequest, "\(fault). See /openapi.json.")
    }
  }
}

extension HTTPResponse {
  /// For a rule that has returned nothing.
  static func done(_: Void) -> HTTPResponse { HTTPResponse(204) }

  static func json(_ value: some Encodable, _ status: Int = 200) throws -> HTTPResponse {
    json(status, bytes: try encodeJSON(value))
  }

  static func json(_ status: Int, bytes: [UInt8]) -> HTTPResponse {
    HTTPResponse(status, type: "application/json", body: bytes, headers: [("Cache-Control", "no-store")])
  }
}

extension Route {
  /// A costly route whose rule takes the request's JSON as it is.
  init<Form: Decodable & Sendable>(
    _ method: String, _ path: String, status: Int = 200,
    form rule: @escaping @Sendable (Form, Requester) throws -> some Encodable & Sendable
  ) {
    self.init(method, path, limited: true) { try .json(rule($0.json(), $0.requester), status) }
  }
}
