import BiodCMicroHTTPD
import BiodPosix
import Glibc

/// A request that has arrived whole. Do not keep it past the call that it was given to.
package struct HTTPRequest {
  package let method: String
  package let path: String
  /// Nil if it was longer than the server's limit.
  package let body: [UInt8]?
  /// If so, the body was not waited for.
  package let hasTooManyHeaders: Bool
  package let peer: IPAddress
  let connection: OpaquePointer?

  package func header(_ name: String) -> String? { value(.HEADER_KIND, name) }

  package func query(_ name: String) -> String? { value(.GET_ARGUMENT_KIND, name) }

  /// libmicrohttpd's own parser also splits at commas and heeds quotes, by which a sibling host's cookie could
  /// pose as ours, or hide it.
  package func cookie(_ name: String) -> String? {
    let start = (name + "=").utf8
    // A proxy that speaks HTTP/2 may pass on a line for each cookie.
    return headers("Cookie").flatMap { $0.utf8.split(separator: UInt8(ascii: ";")) }.lazy
      .map { $0.drop { $0 == UInt8(ascii: " ") } }.first { $0.starts(with: start) }
      .flatMap { String($0.dropFirst(start.count)) }
  }

  /// Every line of a header that may have several, in order.
  package func headers(_ name: String) -> [String] {
    var found: [String] = []
    forEachHeader(on: connection) { if strcasecmp($0, name) == 0 { found.append(String(cString: $1)) } }
    return found
  }

  private func value(_ kind: MHD_ValueKind, _ name: String) -> String? {
    MHD_lookup_connection_value(connection, kind, name).map { String(cString: $0) }
  }
}

func forEachHeader(
  on connection: OpaquePointer?,
  _ body: (_ name: UnsafePointer<CChar>, _ value: UnsafePointer<CChar>) -> Void
) {
  typealias Body = (UnsafePointer<CChar>, UnsafePointer<CChar>) -> Void
  withoutActuallyEscaping(body) { body in
    withUnsafePointer(to: body) {
      _ = MHD_get_connection_values(
        connection, .HEADER_KIND,
        { context, _, name, value in
          if let name, let value { context?.load(as: Body.self)(name, value) }
          return .YES
        }, UnsafeMutableRawPointer(mutating: $0))
    }
  }
}

package struct HTTPResponse: Sendable {
  package var status: Int
  /// libmicrohttpd drops one that holds a line break.
  package var headers: [(name: String, value: String)]
  package var body: [UInt8]

  package init(_ status: Int, type: String? = nil, body: [UInt8] = [], headers: [(String, String)] = []) {
    (self.status, self.body, self.headers) = (status, body, headers)
    if let type { self.headers.append(("Content-Type", type)) }
  }

  func queue(on connection: OpaquePointer?) -> MHD_Result {
    let response = body.withUnsafeBytes {
      MHD_create_response_from_buffer($0.count, .init(mutating: $0.baseAddress), .RESPMEM_MUST_COPY)
    }
    defer { MHD_destroy_response(response) }
    for (name, value) in headers { MHD_add_response_header(response, name, value) }
    return MHD_queue_response(connection, UInt32(clamping: status), response)
  }
}
