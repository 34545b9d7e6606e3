import BiodAuthCore
import BiodPosix

/// A change from a verified email, for as long as it can be undone. Times are in milliseconds since 1970.
struct EmailChange: Codable {
  let id: String
  let oldEmail: String
  /// When the session that asked for it began. What was added from then on may be a thief's.
  let since: Int64
  let until: Int64
}

/// Undoing a change of email, by a link that is mailed to the old address.
///
/// No later change of password or email ends that link. Using it ends the links of all later changes, which went to
/// the thief's addresses, and leaves those of earlier ones. It signs nobody in.
package struct EmailUndo {
  private struct Link: Codable {
    let account: String
    let change: String
  }

  /// For one account in a week. The oldest is the one that matters, so a further change is refused.
  private static let limit = 10

  private let accounts: Accounts

  package init(_ accounts: Accounts) { self.accounts = accounts }

  /// Call this before the email changes. No limit on mail holds the link back.
  func offer(for account: inout Account, _ records: Records) throws {
    guard let old = account.mailbox else { return }
    let open = (account.credentials.emailChanges ?? []).filter { records.now.milliseconds < $0.until }
    guard open.count < Self.limit else {
      throw Problem(.conflict, "An email may be changed \(Self.limit) times in a week. Try again later.")
    }
    let lifetime = LinkPurpose.undo.lifetime
    let change = EmailChange(
      id: newID(), oldEmail: old.text, since: account.credentials.pendingSince ?? 0,
      until: records.now.adding(seconds: lifetime).milliseconds)
    account.credentials.emailChanges = open + [change]
    let token = try records.issue(
      Link(account: account.id, change: change.id), as: LinkPurpose.undo.rawValue, for: lifetime)
    try records.post(Letter(.undo, token: token, to: old, of: account.id, records))
  }

  /// The email that the link would put back. Looking does not spend it.
  package func oldEmail(token: String, by requester: Requester) throws -> String {
    try accounts.store.write(for: requester, durable: false) { try follow(token, $0).change.oldEmail }
  }

  /// The password goes too, however old: it may be how the thief got in.
  package func undo(token: String, by requester: Requester) throws {
    try accounts.store.write(for: requester) { records in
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
      account.credentials.passwordHash = nil
      account.credentials.epoch += 1
      account.disconnectAddedProviders()
      let since = Timestamp(milliseconds: change.since).universal
      let added = account.devices.map { ($0.id, $0.added) } + account.passkeys.map { ($0.id, $0.added) }
      try accounts.revokeDevices(of: &account, records) { id in added.contains { $0 == id && $1 >= since } }
      try records.endSessions(of: account.id)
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
