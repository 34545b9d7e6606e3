import BiodAuthCore
import BiodPosix

/// What a mail with no link tells an account's owner.
package enum MailNotice: String, Codable, Sendable {
  case passwordChanged, passwordRemoved, twoStepChanged, deviceAdded, providerAdded, nameChanged, emailChanged
  case passkeyAdded
  /// In place of a link, to an account that signs in only through a provider.
  case useProvider
  /// In place of a link to join.
  case accountExists
}

/// A mail that is yet to be sent: a link or a notice.
package struct Letter: Codable, Sendable {
  package let id: String
  let account: String?
  package let recipient: String
  /// In milliseconds since 1970.
  package let written: Int64
  package private(set) var purpose: LinkPurpose?
  /// Its path and query. In a letter from format 2, the server's address comes before those.
  private var link: String?
  package var changesEmail: Bool?
  package private(set) var notice: MailNotice?
  /// The names of the providers to use.
  package var providers: [String]?

  /// Issues the link's token, which can be traded for `content`.
  init(
    _ purpose: LinkPurpose, standingFor content: some Codable, to mailbox: Mailbox, of account: String?,
    _ records: Records
  ) throws {
    let token = try records.issue(content, as: purpose.rawValue, for: purpose.lifetime.seconds)
    let (time, app) = (records.now, records.requester.linkScheme.map { "app=\($0)&" } ?? "")
    (id, self.account, recipient, written) = (newID(), account, mailbox.ascii, time.milliseconds)
    (self.purpose, link) = (purpose, "/\(purpose.rawValue)?\(app)token=\(token)")
  }

  init(_ notice: MailNotice, to mailbox: Mailbox, of account: String, at time: Timestamp) {
    (id, self.account, recipient, written) = (newID(), account, mailbox.ascii, time.milliseconds)
    self.notice = notice
  }

  /// When to stop trying.
  var expiry: Timestamp {
    Timestamp(milliseconds: written).adding(seconds: purpose?.lifetime.seconds ?? 3 * 86400)
  }

  package func link(at origin: Origin) -> String? { link.map { $0.hasPrefix("/") ? "\(origin)\($0)" : $0 } }
}
