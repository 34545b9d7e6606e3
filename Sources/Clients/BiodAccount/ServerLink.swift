import BiodBase64
import BiodCurl
import BiodSodium
import FoundationEssentials

/// The server's API, in blocking calls. It follows no redirect, so `origin` is whom it really talks to.
struct ServerLink: Sendable {
  /// The answer of a call that has none.
  struct Done: Decodable, Sendable {}

  let origin: Origin
  let linkScheme: LinkScheme?

  /// Names this server in the keychain and on disk.
  var label: String { Base64.url.encode(Array(sha256(Array(origin.description.utf8)).prefix(12))) }

  func call<Answer: Decodable>(
    _ method: String, _ path: String, _ body: (any Encodable)? = nil, token: String? = nil,
    device: String? = nil
  ) throws -> Answer {
    var headers = ["Content-Type": "application/json"]
    headers["Authorization"] = token.map { "Bearer \($0)" }
    headers[deviceHeader] = device
    headers[LinkScheme.header] = linkScheme?.description
    let json = try body.map { String(decoding: try JSONEncoder().encode($0), as: UTF8.self) }
    let answer: (status: Int, body: [UInt8])
    do {
      answer = try HTTPClient.send(
        method, "\(origin)/v1/\(path)", headers: headers, body: json ?? (method == "POST" ? "" : nil),
        timeout: .seconds(30))
    } catch {
      guard error.isUntrusted else { throw Problem.offline }
      throw Problem(
        .unavailable,
        "\(origin) cannot be trusted: \(error). For a private authority, set SSL_CERT_FILE; for loopback without TLS, write http://."
      )
    }
    let data = Data(answer.status == 204 ? Array("{}".utf8) : answer.body)
    if (200..<300).contains(answer.status), let value = try? JSONDecoder().decode(Answer.self, from: data) {
      return value
    }
    throw (try? JSONDecoder().decode(ProblemDetails.self, from: data))?.problem
      ?? Problem(
        .unavailable,
        "\(origin) did not answer as an account server (status \(answer.status)). Check the address, or try again."
      )
  }

  func send(
    _ method: String, _ path: String, _ body: (any Encodable)? = nil, token: String? = nil,
    device: String? = nil
  ) throws {
    let _: Done = try call(method, path, body, token: token, device: device)
  }
}
