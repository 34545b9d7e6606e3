import BiodAccounts
import BiodHTTPServer
import BiodPosix

/// Where a request comes from, and how much it may ask.
final class Addresses: Sendable {
  /// Whose requests are counted together.
  private enum Budget: Hashable {
    case anonymous(IPAddress)
    /// The costly requests of all who are signed in at an address, since anyone can make many sessions.
    case signedIn(IPAddress)
    case session(String)
  }

  /// What a limited route counts for. Any other change counts for one.
  private static let fullCost = 10
  private static let rememberedLimit = 100_000

  private let proxies: [IPNetwork]
  private let monitors: [IPNetwork]
  private let perMinute: Int
  /// If so, loopback may be anyone.
  private let isBehindProxy: Bool
  private let clock: @Sendable () -> Timestamp
  private let counts = Lock((minute: Int64(0), of: [Budget: Int]()))

  init(_ settings: ServerSettings, origin: Origin, port: UInt16, clock: @escaping @Sendable () -> Timestamp)
    throws
  {
    let expected = "addresses or ranges, such as 127.0.0.1, 10.0.0.0/8"
    proxies = try settings.server.list("trusted-proxies", expected) { IPNetwork($0) }
    monitors = try settings.server.list("metrics-from", expected) { IPNetwork($0) }
    perMinute = try settings.server.number("address-limit", in: 1...1_000_000) ?? 120
    // Users reach something other than this server's own socket.
    isBehindProxy =
      try !proxies.isEmpty || origin.port != port || origin.isTLS && !settings.servesTLS
      || settings.listen().address.isLoopback && !Origin.isLoopback(origin.host)
    self.clock = clock
  }

  /// For the log, at start.
  var notice: String? {
    isBehindProxy && proxies.isEmpty
      ? "trusted-proxies is not set, so all clients of the proxy share one address-limit; name the proxy there"
      : nil
  }

  /// Walks the hops from their end for as long as each is a trusted proxy. What lies before that was written by
  /// the client.
  func client(of request: HTTPRequest) -> IPAddress {
    var client = request.peer
    guard isProxy(client) else { return client }
    for hop in request.forwardedHops.reversed() {
      guard isProxy(client), let address = IPAddress(hop: hop) else { break }
      client = address
    }
    return client
  }

  /// `session` finds the id of the request's session. No anonymous request counts against one that has a session.
  func admit(_ address: IPAddress, isCostly: Bool, session: () -> String?) throws(Problem) {
    guard isBehindProxy || !address.isLoopback else { return }
    let budget: Budget =
      session().map { isCostly ? .signedIn(address.subscriber) : .session($0) }
      ?? .anonymous(address.subscriber)
    let (minute, second) = clock().seconds.quotientAndRemainder(dividingBy: 60)
    let count = counts.withLock {
      if $0.minute != minute || $0.of.count >= Self.rememberedLimit { $0 = (minute, [:]) }
      $0.of[budget, default: 0] += isCostly ? Self.fullCost : 1
      return $0.of[budget, default: 0]
    }
    guard count <= perMinute * Self.fullCost else {
      let source = if case .session = budget { "session" } else { "address" }
      throw .tooManyAttempts("requests from this \(source)", seconds: Int(60 - second))
    }
  }

  func maySeeMetrics(_ request: HTTPRequest) -> Bool {
    let client = client(of: request)
    // A relayed request whose client is unknown comes from the proxy's address, which may be the monitor's too.
    guard client != request.peer || request.forwardedHops.isEmpty else { return false }
    return client.isLoopback && !isBehindProxy || monitors.contains { $0.contains(client) }
  }

  private func isProxy(_ address: IPAddress) -> Bool { proxies.contains { $0.contains(address) } }
}
