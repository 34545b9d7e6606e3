import Accounts
import HTTPServer
import Posix

/// Where a request comes from, and how much it may ask.
final class Addresses: Sendable {
  /// What a request that takes no token counts for. Any other change counts for one.
  static let strangersCost = 10
  private static let rememberedLimit = 100_000

  private let proxies: [IPNetwork]
  private let monitors: [IPNetwork]
  private let perMinute: Int
  private let clock: @Sendable () -> Timestamp
  private let counts = Lock((minute: Int64(0), of: [IPAddress: Int]()))

  init(_ settings: Settings, clock: @escaping @Sendable () -> Timestamp) throws {
    proxies = try settings.server.networks("trusted-proxies") ?? []
    monitors = try settings.server.networks("metrics-from") ?? []
    perMinute = try settings.server.number("address-limit", in: 1...1_000_000) ?? 120
    self.clock = clock
  }

  /// Walks `X-Forwarded-For` from its end for as long as each hop is a trusted proxy. What lies before
  /// that was written by the client.
  func client(of request: HTTPRequest) -> IPAddress {
    var client = request.peer
    guard isProxy(client) else { return client }
    for hop in request.headers("x-forwarded-for").flatMap({ $0.split(separator: ",") }).reversed() {
      guard isProxy(client), let address = IPAddress(String(hop).trimmed) else { break }
      client = address
    }
    return client
  }

  /// Loopback is not limited: behind a proxy that is not yet trusted, it is everyone.
  func admit(_ address: IPAddress, cost: Int) throws(Problem) {
    guard !address.isLoopback else { return }
    let (minute, second) = clock().seconds.quotientAndRemainder(dividingBy: 60)
    let count = counts.withLock {
      if $0.minute != minute || $0.of.count >= Self.rememberedLimit { $0 = (minute, [:]) }
      $0.of[address.subscriber, default: 0] += cost
      return $0.of[address.subscriber, default: 0]
    }
    guard count <= perMinute * Self.strangersCost else {
      throw .tooManyAttempts("requests from this address", seconds: Int(60 - second))
    }
  }

  func maySeeMetrics(_ request: HTTPRequest) -> Bool {
    let isRelayed = ["X-Forwarded-For", "Forwarded", "X-Real-IP"].contains { request.header($0) != nil }
    let client = client(of: request)
    return client.isLoopback && !isRelayed
      || monitors.contains { $0.contains(client) } && (!isRelayed || isProxy(request.peer))
  }

  private func isProxy(_ address: IPAddress) -> Bool { proxies.contains { $0.contains(address) } }
}
