import BiodPosix
import FoundationEssentials

/// A server's scheme, host and port, in the one spelling that statements are bound to.
package struct Origin: Equatable, Sendable, CustomStringConvertible {
  package let description: String
  package let host: String
  package let isTLS: Bool
  package let port: Int

  /// Of any URL that is HTTPS, or HTTP to loopback. Its parts are read undecoded: one that is not UTF-8 would
  /// decode as if it were not there.
  package init?(of url: String) {
    guard url.utf8.count <= 4096,
      url.utf8.allSatisfy({ (0x21..<0x7f).contains($0) && $0 != UInt8(ascii: "\\") }),
      // To repair a URL, it would write it out again, and drop a port that is too large.
      let parts = URLComponents(string: url, encodingInvalidCharacters: false),
      parts.percentEncodedUser == nil,
      let scheme = parts.scheme?.lowercased(),
      let usualPort = ["http": 80, "https": 443][scheme], let host = parts.percentEncodedHost?.lowercased(),
      Self.isHost(host),
      // A port too large for a number is nil, like none at all.
      let port = parts.rangeOfPort?.isEmpty == false ? parts.port : usualPort, (1...65535).contains(port),
      scheme == "https" || Self.isLoopback(host)
    else { return nil }
    (self.host, isTLS, self.port) = (host, scheme == "https", port)
    description = "\(scheme)://\(host)" + (port == usualPort ? "" : ":\(port)")
  }

  /// A server's address as a person gives it. With no scheme it is HTTPS.
  package init(server typed: String) throws(Problem) {
    let url = typed.contains("://") ? typed.trimmed : "https://" + typed.trimmed
    guard let origin = Origin(of: url), let parts = URLComponents(string: url),
      parts.percentEncodedPath.count <= 1,
      parts.percentEncodedQuery == nil
    else {
      throw Problem(
        .invalidRequest,
        "A server's address is https://HOST or https://HOST:PORT, with no path. Plain HTTP is only for loopback."
      )
    }
    self = origin
  }

  /// Loopback has several names.
  package func isSameServer(as other: Origin) -> Bool {
    self == other
      || [host, other.host].allSatisfy(Self.isLoopback) && (isTLS, port) == (other.isTLS, other.port)
  }

  package static func isLoopback(_ host: String) -> Bool {
    host == "localhost" || IPAddress(host: host)?.isLoopback == true
  }

  /// A name or an IPv4 address, or an IPv6 address in brackets.
  private static func isHost(_ host: String) -> Bool {
    guard !host.hasPrefix("[") else { return IPAddress(host: host) != nil }
    return !host.isEmpty && host.allSatisfy { $0.isLetter || $0.isNumber || ".-_".contains($0) }
  }
}
