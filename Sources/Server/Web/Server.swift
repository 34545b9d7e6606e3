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

    init(_ configuration: Configuration, _ accounts: Accounts, _ metrics: Metrics) {
      (self.configuration, self.accounts) = (configuration, accounts)
      let (providers, addresses) = (configuration.providers, configuration.addresses)
      let pages = Pages(accounts: accounts, providers: providers)
      let monitoring = [metrics.health.route, metrics.route(addresses: addresses, outbox: accounts.outbox)]
      let routes = API(accounts: accounts, providers: providers).routes + pages.routes + monitoring
      router = Router(
        routes: Dictionary(grouping: routes, by: \.path), addresses: addresses,
        crossOrigin: configuration.crossOrigin, pages: pages, metrics: metrics)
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
    try Self.adoptJWTAlgorithm(accounts)
    current = Lock(Running(configuration, accounts, Metrics(health: health, http: self.http)))
    let http = try HTTPServer(listener: listener, identity: configuration.identity) { [unowned self] in
      running.router.respond(to: $0)
    }
    self.http.withLock { $0 = http }

    // Each on its own thread, since any of them may hang with what it waits on.
    try repeatedly("connections", http.dropStragglers)
    try repeatedly("upkeep") { [self] in try running.accounts.upkeep.keepUp() }
    try repeatedly("database") { [self] in try health.probe(accounts.store) }
    try repeatedly("database") { [self] in try health.probeWriting(accounts.store) }
    try repeatedly("outbox", pause: accounts.outbox.waitForMail) { [self] in
      while !isStopping.load(ordering: .relaxed),
        try accounts.outbox.deliverNext(running.configuration.mailer.send)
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
      let new = try Configuration(settings, port: port, folder: folder, clock: clock)
      let accounts = Accounts(store: running.accounts.store, policy: new.policy, after: running.accounts)
      if let identity = new.identity, old.identity.map({ $0 == identity }) != true {
        try http.withLock { $0 }?.serve(as: identity)
      }
      if new.policy.jwtAlgorithm != old.policy.jwtAlgorithm { try Self.adoptJWTAlgorithm(accounts) }
      let next = Running(new, accounts, running.router.metrics)
      current.withLock { $0 = next }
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
    do { try running.accounts.upkeep.writeRecentUse() } catch { JournalEntry.failure("upkeep", error) }
    JournalEntry(event: "stopped").write()
  }

  private var running: Running { current.withLock { $0 } }

  private static func adoptJWTAlgorithm(_ accounts: Accounts) throws {
    guard let start = try accounts.rotation.adoptJWTAlgorithm() else { return }
    let algorithm = accounts.policy.jwtAlgorithm.rawValue
    JournalEntry.notice("a key for \(algorithm) is published, and signs from \(start.universal)")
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
