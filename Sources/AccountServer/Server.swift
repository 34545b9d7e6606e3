import Accounts
import Dispatch
import HTTPServer
import Posix
import Sodium
import Synchronization

/// The account server, put together: it serves from when it is made until `stop`.
package final class Server: Sendable {
  package let origin: Origin
  private let accounts: Accounts
  private let http = Lock<HTTPServer?>(nil)
  private let isStopping = Atomic(false)
  /// When the database last answered, or nil if it did not.
  private let lastHealthy = Lock<ContinuousClock.Instant?>(.now)
  private let working = DispatchGroup()
  private let meters = Lock<[Meter]>([])

  /// `prepare` runs once the port and the secret files are open, and before the state folder is touched.
  package init(
    _ settings: Settings, folder: String, clock: @escaping @Sendable () -> Timestamp = Timestamp.now,
    hashCost: SlowHash.Cost = .interactive, prepare: () throws -> Void = {}
  ) throws {
    let (_, address, asked) = try settings.listen()
    let (listener, port) = try TCPSocket.listen(on: address, port: asked)
    let origins = try settings.origins(port: port)
    origin = origins[0]
    var policy = try settings.policy(origins: origins)
    policy.hashCost = hashCost
    let identity = try Self.identity(settings.server)
    let addresses = try Addresses(settings, clock: clock)
    let mailer = try Mailer(settings, origin: origin, folder: folder)
    let providers = try settings.sections.filter { $0.title.hasPrefix("provider ") }.map { [origin] in
      try Provider($0, origin: origin, clock: clock)
    }
    let storage = Storage(folder: folder, postgresURL: try settings.postgresURL())
    try prepare()
    accounts = Accounts(
      store: try storage.open(readers: max(4, min(16, ThisProcess.processors)), clock: clock), policy: policy)

    let pages = Pages(accounts: accounts, providers: providers, name: settings.name)
    let api = API(accounts: accounts, providers: providers, name: settings.name)
    let router = Router(
      api.routes + pages.routes + operatorRoutes(addresses), addresses: addresses, pages: pages)
    meters.withLock { $0 = router.meters }
    let http = try HTTPServer(listener: listener, identity: identity, respond: router.respond)
    self.http.withLock { $0 = http }

    // Each on its own thread, since any of them may hang with what it waits on.
    try repeatedly("connections", http.dropStragglers)
    try repeatedly("upkeep", accounts.keepUp)
    try repeatedly("database", probe)
    try repeatedly("outbox", pause: accounts.waitForMail) { [self] in
      while !isStopping.load(ordering: .relaxed), try accounts.deliverNext(mailer.send) {}
    }
    JournalEntry(event: "listening", port: port, detail: origin.description).write()
    if let notice = mailer.notice { JournalEntry(event: "notice", detail: notice).write() }
  }

  package func stop() {
    isStopping.store(true, ordering: .relaxed)
    http.withLock { $0 }?.stop()
    http.withLock { $0 = nil }
    _ = working.wait(timeout: .now() + 5)  // A mail that is cut short goes out again in a minute.
    do { try accounts.writeRecentUse() } catch { JournalEntry.failure("upkeep", error) }
    JournalEntry(event: "stopped").write()
  }

  private static func identity(_ section: Settings.Section) throws -> HTTPServer.Identity? {
    guard section["tls-certificate"] != nil || section["tls-key"] != nil else { return nil }
    let (certificate, key) = try (section.file("tls-certificate"), section.file("tls-key"))
    return (String(decoding: certificate, as: UTF8.self), String(decoding: key, as: UTF8.self))
  }

  private var isHealthy: Bool { lastHealthy.withLock { $0.map { .now < $0 + .seconds(15) } ?? false } }

  private func probe() throws {
    var answered: ContinuousClock.Instant?
    defer { lastHealthy.withLock { $0 = answered } }
    try accounts.probe()
    answered = .now
  }

  private func operatorRoutes(_ addresses: Addresses) -> [Route] {
    let healthy = HTTPResponse(200, type: "application/json", body: Array(#"{"status":"ok"}"#.utf8))
    return [
      Route("GET", "/healthz") { [unowned self] _ in
        guard isHealthy else {
          throw Problem(.unavailable, "The database or the master key is not to be had.")
        }
        return healthy
      },
      Route("GET", "/metrics") { [unowned self] call in
        guard addresses.maySeeMetrics(call.request) else {
          throw Problem(.notFound, "Metrics are for loopback, and for metrics-from.")
        }
        let text = Meter.report(
          meters.withLock { $0 },
          gauges: [
            ("biod_database_up", "Whether the database answers.", isHealthy ? 1 : 0),
            ("biod_connections", "Open connections.", http.withLock { $0 }.map { Int64($0.connections) }),
            ("biod_outbox_letters", "Mails not yet sent.", isHealthy ? try? accounts.lettersWaiting() : nil),
          ])
        return HTTPResponse(200, type: "text/plain; version=0.0.4", body: Array(text.utf8))
      },
    ]
  }

  /// A failure that goes on is logged once.
  private func repeatedly(
    _ event: String, pause: @escaping @Sendable () -> Void = { sleepThread(for: .seconds(1)) },
    _ work: @escaping @Sendable () throws -> Void
  ) throws {
    try startThread { [self] in
      var wasFailing = false
      while !isStopping.load(ordering: .relaxed) {
        do {
          working.enter()
          defer { working.leave() }
          try work()
          wasFailing = false
        } catch {
          if !wasFailing { JournalEntry.failure(event, error) }
          wasFailing = true
        }
        pause()
      }
    }
  }
}
