import BiodAuthCore
import BiodPosix

/// A change from a verified email, for as long as it can be undone.
struct EmailChange: Codable {
  let id: String
  let oldEmail: String
  /// In milliseconds since 1970.
  let until: Int64
}

extension Account {
  /// Oldest first.
  func undoableEmailChanges(at now: Timestamp) -> [EmailChange] {
    (credentials.emailChanges ?? []).filter { now.milliseconds < $0.until }
  }
}

/// Undoing a change of email, by a link that is mailed to the old address.
///
/// No later change of password, or to a further address, ends that link. Using it ends the links of all later changes,
/// which went to the thief's addresses, and leaves those of earlier ones. It signs nobody in.
package struct EmailUndo: Sendable {
  private struct Link: Codable {
    let account: String
    let change: String
  }

  /// For one account in a week. The oldest is the one that matters, so a further change is refused.
  private static let limit = 10

  let store: AccountStore

  /// Tells the old address, before the email changes to `new`. No limit on mail holds a link back.
  static func announceChange(of account: inout Account, to new: Mailbox, _ records: Records) throws {
    let open = account.undoableEmailChanges(at: records.now)
    // An owner who changes the email back has undone the change. A link for the thief would outlast the owner's.
    let earlier = Array(open.prefix { Mailbox($0.oldEmail) != new })
    account.credentials.emailChanges = earlier
    guard let old = account.mailbox, account.user.verified, earlier.count == open.count else {
      return try account.notify(.emailChanged, records)
    }
    guard open.count < Self.limit else {
      throw Problem(.conflict, "An email may be changed \(Self.limit) times in a week. Try again later.")
    }
    let until = records.now.adding(seconds: LinkPurpose.undo.lifetime.seconds)
    let change = EmailChange(id: newID(), oldEmail: old.text, until: until.milliseconds)
    account.credentials.emailChanges = open + [change]
    let link = Link(account: account.id, change: change.id)
    try records.post(Letter(.undo, standingFor: link, to: old, of: account.id, records))
  }

  /// The email that the link would put back. Looking does not spend it.
  package func oldEmail(token: String, by requester: Requester) throws -> String {
    try store.write(for: requester, durable: false) { try follow(token, $0).change.oldEmail }
  }

  /// The password and every device and passkey go, however old. Nothing says when the thief first got in, or by which.
  package func undoChange(token: String, by requester: Requester) throws -> User {
    try store.write(for: requester) { records in
      var (account, change) = try follow(token, records)
      let mailbox = try Mailbox(checking: change.oldEmail)
      do { if mailbox != account.mailbox { try records.takeEmail(mailbox) } } catch Problem.emailTaken {
        throw Problem(
          .conflict,
          "Another account has this email by now. Delete that or change its email, and open the link again.")
      }
      try records.spend(token, as: LinkPurpose.undo.rawValue)
      try records.audit(.emailChangeUndone, account.id, "\(account.user.email ?? "none") to \(mailbox.text)")
      (account.user.email, account.user.verified) = (mailbox.text, true)
      account.credentials.emailChanges = account.credentials.emailChanges?.prefix { $0.id != change.id }
      account.disconnectAddedProviders()
      try account.replacePassword(with: nil, records)
      // Requests while no account had this email were counted, and mailed nothing that the owner could use now.
      for purpose in [LinkPurpose.reset, .signIn] {
        try records.forgive(.mail(kind: purpose.rawValue, to: mailbox, client: nil))
      }
      return account.user
    }
  }

  private func follow(_ token: String, _ records: Records) throws -> (account: Account, change: EmailChange) {
    let link: Link? = try records.ticket(token, as: LinkPurpose.undo.rawValue, spending: false)
    guard let link, let account = try records.account(link.account),
      let change = account.credentials.emailChanges?.first(where: { $0.id == link.change })
    else { throw try records.refusing(.staleLink, as: .wrongLink, link?.account, LinkPurpose.undo.rawValue) }
    return (account, change)
  }
}
