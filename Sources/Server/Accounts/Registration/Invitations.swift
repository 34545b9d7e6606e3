import BiodAuthCore
import BiodPosix

package struct Invitation: Encodable, Sendable {
  package let email: String
  package let expires: String
}

private struct JoinLink: Codable {
  let email: String
  let guest: String?
}

/// Invitations, and links to join.
package struct Invitations: Sendable {
  let store: AccountStore
  let admission: Admission

  /// Lets this email register for as long as the link that is mailed to it lasts.
  package func invite(_ email: String) throws {
    let mailbox = try Mailbox(new: email)
    try store.write(for: .server) { records in
      guard try records.firmHolder(of: mailbox) == nil else { throw Problem.emailTaken }
      try records.issue(
        true, as: Admission.invited, for: LinkPurpose.join.lifetime.seconds, token: mailbox.ascii)
      try mailLinkToJoin(to: mailbox, guest: nil, records)
      try records.audit(.accountInvited, nil, "\(mailbox.forAudit(of: nil)), by the operator")
    }
  }

  package func withdraw(_ email: String) throws {
    let mailbox = try Mailbox(checking: email)
    try store.write(for: .server) { records in
      guard try admission.isInvited(mailbox, records) else {
        throw Problem(.notFound, "That email has no open invitation.")
      }
      try records.spend(mailbox.ascii, as: Admission.invited)
      try records.audit(.invitationWithdrawn, nil, "\(mailbox.forAudit(of: nil)), by the operator")
    }
  }

  /// The open invitations, in order of email.
  package func list() throws -> [Invitation] {
    try store.write(for: .server, durable: false) { records in
      // An invitation is stored under a digest. Its email is in the link that was mailed with it.
      try Set(records.tickets(holding: JoinLink.self).map(\.email)).sorted().compactMap { email in
        try Mailbox(email).flatMap { try records.expiry(of: $0.ascii, as: Admission.invited) }
          .map { Invitation(email: email, expires: $0.universal) }
      }
    }
  }

  /// Mails a link to join, if this email may. A `guest` who asks keeps their account's id. The answer depends only
  /// on the settings, so it tells nobody who is a member or is invited.
  package func requestLinkToJoin(_ email: String, guest: String? = nil, by requester: Requester) throws {
    let mailbox = try Mailbox(new: email)
    try store.write(for: requester) { records in
      let limit = MailLimit(LinkPurpose.join, to: mailbox, of: nil, records)
      try limit.countRequest()
      if let holder = try records.firmHolder(of: mailbox) {
        try records.auditSparingly(.registrationFailed, holder.id, "the email is taken")
        try holder.notify(.accountExists, records)
      } else if try !admission.covers(mailbox) && !admission.isInvited(mailbox, records) {
        try records.auditSparingly(.registrationFailed, nil, "\(mailbox.forAudit(of: nil)) is not allowed")
      } else if try limit.inboxAllows() {
        try mailLinkToJoin(to: mailbox, guest: guest, records)
      }
      guard case .domains = admission, !admission.covers(mailbox) else { return }
      throw Recorded(
        problem: Problem(
          .notAllowed, "\(admission.explanation) If that email is invited, a link is on its way."))
    }
  }

  /// The email that a link to join was sent to. Looking does not spend it.
  package func email(joiningBy token: String, by requester: Requester) throws -> String {
    try store.write(for: requester, durable: false) { records in
      let mailbox = try joiner(by: token, spending: false, records).mailbox
      try admission.requireAllowed(mailbox, records)
      return mailbox.text
    }
  }

  func joiner(by token: String, spending: Bool, _ records: Records) throws -> (
    mailbox: Mailbox, guest: String?
  ) {
    let link: JoinLink? = try records.ticket(token, as: LinkPurpose.join.rawValue, spending: spending)
    guard let link, let mailbox = Mailbox(link.email), try records.firmHolder(of: mailbox) == nil
    else {
      throw try records.refusing(.staleLink, as: .wrongLink, nil, LinkPurpose.join.rawValue)
    }
    return (mailbox, link.guest)
  }

  private func mailLinkToJoin(to mailbox: Mailbox, guest: String?, _ records: Records) throws {
    let link = JoinLink(email: mailbox.text, guest: guest)
    try records.post(Letter(.join, standingFor: link, to: mailbox, of: nil, records))
  }
}
