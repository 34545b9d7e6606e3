import BiodAccounts
import BiodAuthCore
import BiodPosix
import BiodTextFormats

/// `biod-server.conf`. A wrong line stops the server from starting: skipping it could leave TLS off.
package struct ServerSettings: Sendable {

  package static let defaultPath: String = "/etc/biod-server.conf"
  private static let known = [
    "server": [
      "name", "listen", "public-url", "database", "tls-certificate", "tls-key", "trusted-proxies",
      "metrics-from",
      "address-limit", "idle-seconds", "offline-seconds", "password-length", "password-symbol",
      "registration", "guests",
      "audit-days", "cors-origins", "link-schemes", "jwt-algorithm", "unverified-tokens",
    ],
    "mail": ["url", "user", "password", "from"],
    "provider": [
      "name", "issuer", "client-id", "client-secret", "team-id", "key-id", "key-file", "email-links",
      "sends-auth-time", "return-days", "logo",
    ],
  ]

  /// What `--with` and a session's method call the ways of signing in that are no provider.
  private static let reservedNames = [
    "password", "device", "finger", "passcode", "passkey", "link", "reset", "registration",
  ]

  private(set) var sections: [Section] = [Section(title: "server")]
  var server: Section { sections[0] }

  /// A file that was named must be there. `listen` is the command line's, which wins.
  package init(path named: String?, listen: String? = nil) throws {
    let path = named ?? Self.defaultPath
    let bytes = try named != nil || Files.exists(path) ? Self.read(path, namedBy: "--config") : []
    var current = 0
    for (line, entry) in SettingsFile(String(decoding: bytes, as: UTF8.self)).entries {
      let place = "\(path):\(line)"
      switch entry {
      case .malformed: throw BadSetting("\(place): \(SettingsFile.advice)")
      case .section(let heading): current = try open(heading, at: place)
      case .setting(let setting): try set(setting, in: current, at: place)
      }
    }
    if let listen { sections[0].values["listen"] = (listen.trimmed, "--listen") }
  }

  package var name: String { server["name"] ?? "biod" }

  var servesTLS: Bool { server["tls-certificate"] != nil || server["tls-key"] != nil }

  /// Makes these fit to follow `running`: what takes a restart stays as it is there. Returns what that is.
  mutating func prepareToReplace(_ running: ServerSettings) throws -> [String] {
    // As while the file is being written. The defaults would open registration.
    guard hasFileSettings || !running.hasFileSettings else {
      throw BadSetting("the settings file is missing or empty; to go back to the defaults, restart")
    }
    _ = try (listen(), postgresURL())  // Or the restart that is asked for would fail.
    var changes = ["listen", "database"].filter { server[$0] != running.server[$0] }
    var kept = changes
    if servesTLS != running.servesTLS {
      changes.append("whether TLS is on")
      kept += ["tls-certificate", "tls-key"]
    }
    for name in kept { sections[0].values[name] = running.server.values[name] }
    return changes
  }

  private var hasFileSettings: Bool {
    sections.contains { $0.values.values.contains { $0.place != "--listen" } }
  }

  /// Nil for SQLite.
  package func postgresURL() throws -> String? {
    guard server["database"]?.lowercased() != "sqlite" else { return nil }
    return try server.value("database", "sqlite, or a URL that starts with postgresql://") {
      $0.hasPrefix("postgres://") || $0.hasPrefix("postgresql://") ? $0 : nil
    }
  }

  func listen() throws -> (host: String, address: IPAddress, port: UInt16) {
    func parse(_ text: String) -> (String, IPAddress, UInt16)? {
      guard let colon = text.lastIndex(of: ":"), let port = UInt16(text[colon...].dropFirst()) else {
        return nil
      }
      let host = text[..<colon].lowercased()
      return (host == "localhost" ? .loopback : IPAddress(host: host)).map {
        (host, $0, port)
      }
    }
    return try server.value("listen", "an address and a port, such as 127.0.0.1:8484 or [::]:443", parse) ?? (
      "127.0.0.1", .loopback, 8484
    )
  }

  /// `port` is the one that is being listened on.
  func origins(port: UInt16) throws -> [Origin] {
    let expected = "https://HOST or https://HOST:PORT, with no path; plain HTTP is only for loopback"
    if let url = try server.value("public-url", expected, { try? Origin(server: $0) }) { return [url] }
    let (host, address, _) = try listen()
    let scheme = servesTLS ? "https" : "http"
    let hosts = [host] + (address.isLoopback ? ["localhost", "127.0.0.1"].filter { $0 != host } : [])
    let origins = hosts.compactMap { Origin(of: "\(scheme)://\($0):\(port)") }
    guard !origins.isEmpty, !["0.0.0.0", "::"].contains(address.description) else {
      throw BadSetting(
        "to listen on \(host), set public-url to the https address that users will reach, in \(Self.defaultPath) or the file that --config names"
      )
    }
    return origins
  }

  package func policy(origins: [Origin]) throws -> Policy {
    var policy = Policy(origins: origins)
    policy.idleSeconds =
      try server.number("idle-seconds", in: 1...30 * 86400).map(Int32.init) ?? policy.idleSeconds
    policy.offlineSeconds = try server.number("offline-seconds", in: 0...86400) ?? policy.offlineSeconds
    policy.passwords.length = try server.number("password-length", in: 8...128) ?? policy.passwords.length
    policy.passwords.symbol = try server.flag("password-symbol") ?? policy.passwords.symbol
    policy.allowsGuests = try server.flag("guests") ?? policy.allowsGuests
    policy.auditDays =
      try server.number("audit-days", in: AuditLog.possibleDays) ?? policy.auditDays
    policy.linkSchemes = try server.list("link-schemes", "a list, each \(LinkScheme.advice)") {
      LinkScheme($0)?.description
    }
    policy.allowsUnverifiedTokens = try server.flag("unverified-tokens") ?? policy.allowsUnverifiedTokens
    policy.jwtAlgorithm =
      try server.value("jwt-algorithm", "EdDSA, ES256 or RS256") { text in
        JWTAlgorithm.allCases.first { $0.rawValue.lowercased() == text.lowercased() }
      } ?? policy.jwtAlgorithm
    policy.name = name
    let expected = "open, invitation, or domains such as example.org, example.com"
    policy.admission = try server.value("registration", expected, Self.admission) ?? policy.admission
    return policy
  }

  private static func admission(_ text: String) -> Admission? {
    if let named = ["open": Admission.open, "invitation": .invitation][text.lowercased()] { return named }
    let words = SettingsFile.items(in: text)
    let domains = words.compactMap { Mailbox("a@" + $0.trimmingPrefix("@"))?.domain }
    return domains.count == words.count && !words.isEmpty ? .domains(domains) : nil
  }

  static func read(_ path: String, namedBy name: String) throws -> [UInt8] {
    do { return try Files.read(path) } catch {
      throw BadSetting("\(error). Make it readable, or change \(name).")
    }
  }

  private mutating func open(_ heading: String, at place: String) throws -> Int {
    let words = heading.split { $0.isWhitespace || $0 == "\"" }
    let isProvider =
      words.count == 2 && words[0] == "provider"
      && words[1].allSatisfy { $0.isASCII && ($0.isLetter || $0.isNumber || $0 == "-") }
    guard isProvider || ["server", "mail"].contains(heading) else {
      throw BadSetting(
        "\(place): the sections are [server], [mail] and [provider NAME], where NAME is letters, digits and -"
      )
    }
    guard !isProvider || !Self.reservedNames.contains(String(words[1])) else {
      throw BadSetting("\(place): \(words[1]) names another way to sign in; give the provider another name")
    }
    let title = words.joined(separator: " ")
    if let index = sections.firstIndex(where: { $0.title == title }) { return index }
    sections.append(Section(title: title, place: place))
    return sections.count - 1
  }

  private mutating func set(_ setting: SettingsFile.Setting, in index: Int, at place: String) throws {
    let names = Self.known[String(sections[index].title.prefix { $0 != " " })] ?? []
    guard names.contains(setting.name) else {
      throw BadSetting(
        "\(place): [\(sections[index].title)] has no setting \(setting.name.prefix(40)); use \(names.joined(separator: ", "))"
      )
    }
    guard sections[index][setting.name] == nil else {
      throw BadSetting("\(place): \(setting.name) is set twice; remove one")
    }
    // Taking it for the default could open registration, or turn TLS off.
    guard !setting.value.trimmed.isEmpty else {
      throw BadSetting("\(place): \(setting.name) has no value; give one, or remove the line for the default")
    }
    guard !setting.value.unicodeScalars.contains("\u{fffd}") else {
      throw BadSetting("\(place): \(setting.name) is not in UTF-8; save the file as that")
    }
    sections[index].values[setting.name] = (setting.value, place)
  }
}
