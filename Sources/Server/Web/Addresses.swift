import BiodAccounts
import BiodHTTPServer
import BiodPosix

/// Where a request comes from, and how much it may ask.
final class Addresses: Sendable {
  /// What a request that takes no token counts for. Any other change counts for one.
  static let anonymousCost = 10
  private static let rememberedLimit = 100_000

  private let proxies: [IPNetwork]
  private let monitors: [IPNetwork]
  private let perMinute: Int
  /// If so, loopback may be anyone.
  private let isBehindProxy: Bool
  private let clock: @Sendable () -> Timestamp
  private let counts = Lock((minute: Int64(0), of: [IPAddress: Int]()))

  init(_ settings: ServerSettings, origin: Origin, port: UInt16, clock: @escaping @Sendable () -> Timestamp)
    throws
  {
    proxies = try settings.server.networks("trusted-proxies") ?? []
    monitors = try settings.server.networks("metrics-from") ?? []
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

  func admit(_ address: IPAddress, cost: Int) throws(Problem) {
    guard isBehindProxy || !address.isLoopback else { return }
    let (minute, second) = clock().seconds.quotientAndRemainder(dividingBy: 60)
    let count = counts.withLock {
      if $0.minute != minute || $0.of.count >= Self.rememberedLimit { $0 = (minute, [:]) }
      $0.of[address.subscriber, default: 0] += cost
      return $0.of[address.subscriber, default: 0]
    }
    guard count <= perMinute * Self.anonymousCost else {
      throw .tooManyAttempts("requests from this address", seconds: Int(60 - second))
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
