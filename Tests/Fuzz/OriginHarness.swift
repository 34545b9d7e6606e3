import BiodAccountProtocol
import BiodPosix
import Glibc

/// Each input is a URL, and then a server's address as someone types it.
struct OriginHarness: Harness {
  func seeds() -> [[UInt8]] {
    [
      "https://Accounts.Example.org:8443/a?b#c", "HTTP://localhost:80/", "http://127.0.0.1:8080",
      "http://[::1]:1", "http://[::ffff:127.0.0.1]", " example.org:443/ ", "https://a:b@example.org",
    ].map { Array($0.utf8) }
  }

  func test(_ input: [UInt8]) throws {
    let text = String(decoding: input, as: UTF8.self)
    if let origin = Origin(of: text) { try check(origin, of: text) }
    if let origin = try? Origin(server: text) {
      try check(origin, of: text.contains("://") ? text.trimmed : "https://" + text.trimmed)
    }
  }

  private func check(_ origin: Origin, of url: String) throws {
    try require(Origin(of: origin.description) == origin, "an origin is its own origin")
    try require(try Origin(server: origin.description) == origin, "an origin is a server's address")
    let start = (origin.isTLS ? "https://" : "http://") + origin.host
    try require(url.lowercased().hasPrefix(start), "the URL starts with the scheme and the host")
    let written = url.dropFirst(start.count).prefix { !"/?#".contains($0) }
    let usual = origin.isTLS ? 443 : 80
    let isDigits = written.dropFirst().allSatisfy(\.isNumber)
    try require(written.isEmpty || written.first == ":" && isDigits, "only a port follows the host")
    let port = written.count > 1 ? Int(written.dropFirst()) : usual
    try require(origin.description == start + (port == usual ? "" : ":\(port ?? -1)"), "the port is kept")
    try require(origin.isTLS || isLoopback(origin.host), "plain HTTP stays on this machine")
  }

  private func isLoopback(_ host: String) -> Bool {
    var bytes = [UInt8](repeating: 0, count: 16)
    guard host.hasPrefix("["), host.hasSuffix("]") else {
      return host == "localhost" || inet_pton(AF_INET, host, &bytes) == 1 && bytes[0] == 127
    }
    return inet_pton(AF_INET6, String(host.dropFirst().dropLast()), &bytes) == 1
      && [[0, 0, 0, 0, 0, 1], [255, 255, 127]].contains(where: bytes[10...].starts(with:))
      && bytes[..<10].allSatisfy { $0 == 0 }
  }
}
