import BiodAccounts
import BiodHTTPServer
import BiodPosix
import BiodSodium
import Dispatch
import Synchronization

/// The account server, put together: it serves from when it is made until `stop`.
package final class Server: Sendable {
  /// What a reload replaces.
  private final class Running: Sendable {
    let configuration: Configuration
    let accounts: Accounts
    let router: Router

    init(
      _ configuration: Configuration, _ accounts: Accounts, adding routes: [Route], after earlier: Running?
    ) {
      (self.configuration, self.accounts) = (configuration, accounts)
      let (providers, name) = (configuration.providers, configuration.settings.name)
      let pages = Pages(accounts: accounts, providers: providers, name: name)
      router = Router(
        API(accounts: accounts, providers: providers, name: name).routes + pages.routes + routes,
        addresses: configuration.addresses, crossOrigin: configuration.crossOrigin, pages: pages,
        after: earlier?.router)
    }
  }

  private let port: UInt16
  private let folder: String
  private let clock: @Sendable () -> Timestamp
  private let current: Lock<Running>
  private let http = Lock<HTTPServer?>(nil)
  private let health = Health()
  private let isStopping = Atomic(false)
  private let working = DispatchGroup()

  /// `prepare` runs once the port and the secret files are open, and before the state folder is touched.
  package init(
    _ settings: ServerSettings, folder: String, clock: @escaping @Sendable () -> Timestamp = Timestamp.now,
    hashCost: SlowHash.Cost = .interactive, prepare: () throws -> Void = {}
  ) throws {
    let (_, address, asked) = try settings.listen()
    let (listener, port) = try TCPSocket.listen(on: address, port: asked)
    (self.port, self.folder, self.clock) = (port, folder, clock)
    var configuration = try Configuration(settings, port: port, folder: folder, clock: clock)
    configuration.policy.hashCost = hashCost
    let storage = Storage(
      folder: folder, postgresURL: try settings.postgresURL(), policy: configuration.policy)
    try prepare()
    let accounts = try storage.openToServe(
      readers: max(4, min(16, ThisProcess.processors)), clock: clock, notice: JournalEntry.notice)
    // The operator's routes need `self`, so they come with the second.
    current = Lock(Running(configuration, accounts, adding: [], after: nil))
    use(configuration)
    try Self.adoptJWTAlgorithm(running.accounts)
    let http = try HTTPServer(listener: listener, identity: configuration.identity) { [unowned self] in
      running.router.respond(to: $0)
    }
    self.http.withLock { $0 = http }

    // Each on its own thread, since any of them may hang with what it waits on.
    try repeatedly("connections", http.dropStragglers)
    try repeatedly("upkeep") { [self] in try running.accounts.keepUp() }
    try repeatedly("database") { [self] in try health.probe(running.accounts) }
    try repeatedly("database") { [self] in try health.probeWriting(running.accounts) }
    try repeatedly("outbox", pause: running.accounts.waitForMail) { [self] in
      while !isStopping.load(ordering: .relaxed),
        try running.accounts.deliverNext(running.configuration.mailer.send)
      {}
    }
    JournalEntry(event: "listening", port: port, detail: origin.description).write()
    configuration.logNotices()
  }

  package var origin: Origin { running.accounts.policy.origins[0] }

  /// Takes new settings, and the files that they name. If anything is wrong with them, that is logged, and the
  /// old ones stay in force. Call it from one thread.
  package func reload(_ read: () throws -> ServerSettings) {
    do {
      var settings = try read()
      let old = running.configuration
      let fixed = try settings.prepareToReplace(old.settings)
      var new = try Configuration(settings, port: port, folder: folder, clock: clock)
      new.policy.hashCost = old.policy.hashCost
      if let identity = new.identity, old.identity.map({ $0 == identity }) != true {
        try http.withLock { $0 }?.serve(as: identity)
      }
      if new.policy.jwtAlgorithm != old.policy.jwtAlgorithm {
        try Self.adoptJWTAlgorithm(Accounts(running.accounts, policy: new.policy))
      }
      use(new)
      let rest = fixed.isEmpty ? nil : "a change of \(fixed.joined(separator: " or ")) takes a restart"
      JournalEntry(event: "reloaded", detail: rest).write()
      new.logNotices()
    } catch {
      JournalEntry(level: "error", event: "reload", detail: "the old settings stay in force: \(error)")
        .write()
    }
  }

  package func stop() {
    isStopping.store(true, ordering: .relaxed)
    http.withLock { $0 }?.stop()
    http.withLock { $0 = nil }
    _ = working.wait(timeout: .now() + 5)  // A mail that is cut short goes out again in a minute.
    do { try running.accounts.writeRecentUse() } catch { JournalEntry.failure("upkeep", error) }
    JournalEntry(event: "stopped").write()
  }

  private var running: Running { current.withLock { $0 } }

  private static func adoptJWTAlgorithm(_ accounts: Accounts) throws {
    guard let start = try accounts.adoptJWTAlgorithm() else { return }
    let algorithm = accounts.policy.jwtAlgorithm.rawValue
    JournalEntry(
      event: "notice", detail: "a key for \(algorithm) is published, and signs from \(start.universal)"
    ).write()
  }

  private func use(_ configuration: Configuration) {
    let accounts = Accounts(running.accounts, policy: configuration.policy)
    let new = Running(
      configuration, accounts, adding: operatorRoutes(configuration.addresses), after: running)
    current.withLock { $0 = new }
  }

  private func operatorRoutes(_ addresses: Addresses) -> [Route] {
    let healthy = HTTPResponse(200, type: "application/json", body: Array(#"{"status":"ok"}"#.utf8))
    return [
      Route("GET", "/healthz") { [health] _ in
        guard health.isUp else {
          throw Problem(.unavailable, "The database or the master key is not to be had.")
        }
        guard health.isWritable else {
          throw Problem(
            .unavailable,
            "The database takes no writes, so nobody can sign in. It may be full, locked, or a standby."
          )
        }
        return healthy
      },
      Route("GET", "/metrics") { [unowned self] call in
        guard addresses.maySeeMetrics(call.request) else {
          throw Problem(
            .notFound, "Metrics are for the addresses in metrics-from and, with no proxy, for loopback.")
        }
        let text = Meter.report(
          running.router.meters,
          others: [
            ("biod_database_up", "Whether the database answers.", health.isUp ? 1 : 0),
            ("biod_database_writable", "Whether it takes writes.", health.isWritable ? 1 : 0),
            ("biod_connections", "Open connections.", http.withLock { $0 }.map { Int64($0.connections) }),
            (
              "biod_outbox_letters", "Mails not yet sent.",
              health.isUp ? try? running.accounts.lettersWaiting() : nil
            ),
            ("biod_log_lines_dropped_total", "Lines that the log did not take.", Int64(droppedLogLines)),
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
