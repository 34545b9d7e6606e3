import BiodAccounts
import BiodCurl
import BiodPosix
import FoundationEssentials

/// Sends the outbox's letters: by SMTP or, with no server set, as files in the state folder's `outbox`.
struct Mailer: Sendable {
  private let smtp: SMTPServer?
  private let sender: String
  private let name: String
  private let origin: Origin
  private let folder: String

  init(_ settings: ServerSettings, origin: Origin, folder: String) throws {
    let section = settings.sections.first { $0.title == "mail" } ?? ServerSettings.Section(title: "mail")
    let login = try section["user"].map { (user: $0, password: try section.required("password")) }
    smtp = try section.value("url", "smtps://HOST or smtp://HOST:587, with user and password set apart") {
      text in
      guard var url = URLComponents(string: text), let host = url.percentEncodedHost, !host.isEmpty,
        url.percentEncodedUser == nil,
        ["smtp", "smtps"].contains(url.scheme?.lowercased())
      else { return nil }
      if url.percentEncodedPath.count <= 1 { url.path = "/" + Self.helloName(of: origin) }
      // Links and passwords never cross a network in the clear.
      let needsTLS = login != nil || !Origin.isLoopback(host.lowercased())
      return url.string.map { SMTPServer(url: $0, needsTLS: needsTLS, login: login) }
    }
    if smtp != nil || login != nil { _ = try (section.required("url"), section.required("from")) }
    sender =
      try section.value("from", "a bare address, such as accounts@example.com") { Mailbox($0)?.ascii }
      ?? "accounts@\(IPAddress(host: origin.host) == nil ? origin.host : "localhost")"
    (name, self.origin, self.folder) = (settings.name.printable, origin, folder)
  }

  /// For the log, at start.
  var notice: String? {
    smtp == nil ? "[mail] is not set up, so each mail is a file in \(folder)/outbox" : nil
  }

  @Sendable func send(_ letter: Letter) -> Delivery {
    let message = Array(letter.message(from: sender, named: name, at: origin).utf8)
    do {
      try smtp?.send(message, from: sender, to: letter.recipient, timeout: .seconds(Outbox.sendingSeconds))
        ?? file(message, of: letter)
      JournalEntry(event: "mail", detail: letter.purpose?.rawValue ?? letter.notice?.rawValue).write()
      return .sent
    } catch {
      JournalEntry.failure("mail", error)
      return (error as? SMTPFailure)?.isRecipientAtFault == true ? .refused : .postponed
    }
  }

  /// For EHLO, where strict servers refuse a name with no dot, and an address outside brackets (RFC 5321).
  private static func helloName(of origin: Origin) -> String {
    guard let address = origin.host == "localhost" ? .loopback : IPAddress(host: origin.host) else {
      return origin.host
    }
    return "[\(address.description.contains(":") ? "IPv6:" : "")\(address)]"
  }

  /// It is written beside the outbox and moved in, so whoever watches there never sees half a mail.
  private func file(_ message: [UInt8], of letter: Letter) throws {
    let name = "\(letter.written)-\(letter.id).eml"
    try Files.makeFolder(folder + "/outbox", mode: 0o700)
    try Files.writeDurably(message, named: name, in: folder)
    try Files.renameDurably("../" + name, to: name, in: folder + "/outbox")
  }
}
