import BiodAccounts
import BiodHTTPServer
import BiodPosix

/// All that the settings and the files that they name come to. Making one checks them, and changes nothing.
struct Configuration: Sendable {
  let settings: ServerSettings
  var policy: Policy
  let identity: HTTPServer.Identity?
  let addresses: Addresses
  let crossOrigin: CrossOrigin
  let mailer: Mailer
  let providers: [Provider]

  /// `port` is the one that is being listened on.
  init(_ settings: ServerSettings, port: UInt16, folder: String, clock: @escaping @Sendable () -> Timestamp)
    throws
  {
    self.settings = settings
    policy = try settings.policy(origins: settings.origins(port: port))
    let origin = policy.origins[0]
    let text = { String(decoding: try settings.server.file($0), as: UTF8.self) }
    identity = try settings.servesTLS ? (text("tls-certificate"), text("tls-key")) : nil
    addresses = try Addresses(settings, origin: origin, port: port, clock: clock)
    crossOrigin = try CrossOrigin(settings)
    mailer = try Mailer(settings, origin: origin, folder: folder)
    providers = try settings.sections.filter { $0.title.hasPrefix("provider ") }.map {
      try Provider($0, origin: origin, clock: clock)
    }
    policy.providers = providers.map(\.rule)
  }

  func logNotices() {
    for case let notice? in [mailer.notice, addresses.notice] { JournalEntry.notice(notice) }
  }
}
