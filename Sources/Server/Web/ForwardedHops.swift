import BiodHTTPServer
import BiodPosix

extension HTTPRequest {
  /// The addresses that proxies say the request has come through, from the first of these headers that it has.
  var forwardedHops: [Substring.UTF8View] {
    func list(_ name: String) -> [Substring.UTF8View] {
      headers(name).flatMap { $0[...].utf8.split(separator: UInt8(ascii: ",")) }
    }
    if case let hops = list("X-Forwarded-For"), !hops.isEmpty { return hops }
    let hops = list("Forwarded").map { element in
      let pairs = element.split(separator: UInt8(ascii: ";")).map { $0.drop { $0 <= UInt8(ascii: " ") } }
      return pairs.first { $0.prefix(4).map { $0 | 0x20 }.elementsEqual("for=".utf8) }?.dropFirst(4)
        ?? element
    }
    return hops.isEmpty ? list("X-Real-IP") : hops
  }
}

extension IPAddress {
  /// As proxies write one: perhaps with a port, in brackets, in quotes, or with a zone.
  init?(hop: Substring.UTF8View) {
    guard hop.count <= 128 else { return nil }
    let text = String(
      decoding: hop.filter { $0 > UInt8(ascii: " ") && $0 != UInt8(ascii: "\"") }, as: UTF8.self)
    let host = String(text.trimmingPrefix("[").prefix { $0 != "]" && $0 != "%" })
    let withoutPort = host.lastIndex(of: ":").map { String(host[..<$0]) }
    guard let address = IPAddress(host) ?? withoutPort.flatMap({ IPAddress($0) }) else { return nil }
    self = address
  }
}
