import BiodAuthCore
import BiodPosix

/// Who may make an account. Unless it is open, they must first prove their email: by a link to join, or by a
/// provider that vouches for it. Otherwise anyone could type an address that is allowed.
package enum Admission: Equatable, Sendable {
  case open
  /// Addresses at these domains, as the DNS has them, and whoever is invited.
  case domains([String])
  case invitation

  package var explanation: String {
    guard case .domains(let domains) = self else { return "Registration here is by invitation." }
    return "Registration here is for addresses at \(domains.abridged), or by invitation."
  }

  fileprivate func covers(_ mailbox: Mailbox) -> Bool {
    guard case .domains(let domains) = self else { return self == .open }
    // Mail servers pass on such addresses as a%elsewhere@here.
    let isRouted = mailbox.ascii.utf8.count(where: "%!@".utf8.contains) > 1
    return domains.contains(mailbox.domain) && !isRouted
  }
}

package struct Invitation: Encodable, Sendable {
  package let email: String
  package let expires: String
}

private struct JoinLink: Codable {
  let email: String
  let guest: String?
}

// Invitations, and links to join.
extension Accounts {
  private static let invited = "invited"

  /// Lets this email register for as long as the link that is mailed to it lasts.
  package func invite(_ email: String) throws {
    let mailbox = try Mailbox(new: email)
    try store.write(for: .server) { records in
      guard try records.firmHolder(of: mailbox) == nil else { throw Problem.emailTaken }
      try records.issue(true, as: Self.invited, for: LinkPurpose.join.lifetime, token: mailbox.ascii)
      try mailLinkToJoin(to: mailbox, guest: nil, records)
      try records.audit(.accountInvited, nil, "\(mailbox.forAudit(of: nil)), by the operator")
    }
  }

  package func withdrawInvitation(_ email: String) throws {
    let mailbox = try Mailbox(checking: email)
    try store.write(for: .server) { records in
      guard try isInvited(mailbox, records) else {
        throw Problem(.notFound, "That email has no open invitation.")
      }
      try records.spend(mailbox.ascii, as: Self.invited)
      try records.audit(.invitationWithdrawn, nil, "\(mailbox.forAudit(of: nil)), by the operator")
    }
  }

  /// The open invitations, in order of email.
  package func invitations() throws -> [Invitation] {
    try store.write(for: .server, durable: false) { records in
      // An invitation is stored under a digest. Its email is in the link that was mailed with it.
      try Set(records.tickets(holding: JoinLink.self).map(\.email)).sorted().compactMap { email in
        try Mailbox(email).flatMap { try records.expiry(of: $0.ascii, as: Self.invited) }
          .map { Invitation(email: email, expires: $0.universal) }
      }
    }
  }

  /// Mails a link to join, if this email may. A `guest` who asks keeps their account's id. The answer depends only
  /// on the settings, so it tells nobody who is a member or is invited.
  package func requestLinkToJoin(_ email: String, guest: String? = nil, by requester: Requester) throws {
    let mailbox = try Mailbox(new: email)
    defer { mailQueued.signal() }
    try store.write(for: requester) { records in
      let limit = MailLimit(LinkPurpose.join, to: mailbox, of: nil, records)
      try limit.countRequest()
      if let holder = try records.firmHolder(of: mailbox) {
        try records.auditSparingly(.registrationFailed, holder.id, "the email is taken")
        try notify(holder, .accountExists, records)
      } else if try !policy.admission.covers(mailbox) && !isInvited(mailbox, records) {
        try records.auditSparingly(.registrationFailed, nil, "\(mailbox.forAudit(of: nil)) is not allowed")
      } else if try limit.inboxAllows() {
        try mailLinkToJoin(to: mailbox, guest: guest, records)
      }
      guard case .domains = policy.admission, !policy.admission.covers(mailbox) else { return }
      throw Recorded(
        problem: Problem(
          .notAllowed, "\(policy.admission.explanation) If that email is invited, a link is on its way."))
    }
  }

  /// The email that a link to join was sent to. Looking does not spend it.
  package func email(joiningBy token: String, by requester: Requester) throws -> String {
    try store.write(for: requester, durable: false) { records in
      let mailbox = try joiner(by: token, spending: false, records).mailbox
      try requireAdmission(of: mailbox, records)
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

  /// For an email that is about to get an account.
  func admit(_ mailbox: Mailbox?, isProved: Bool, _ records: Records) throws {
    guard policy.admission != .open else { return }
    guard let mailbox, isProved else {
      let problem = Problem(
        .notAllowed,
        "\(policy.admission.explanation) The provider did not vouch for your email. Ask for a link on the sign-up page."
      )
      throw try records.refusing(problem, as: .registrationFailed, nil, "the email is not proved")
    }
    try requireAdmission(of: mailbox, records)
    try records.spend(mailbox.ascii, as: Self.invited)
  }

  func requireAdmission(of mailbox: Mailbox, _ records: Records) throws {
    guard !policy.admission.covers(mailbox), try !isInvited(mailbox, records) else { return }
    let problem = Problem(.notAllowed, "That email cannot be used. \(policy.admission.explanation)")
    throw try records.refusing(
      problem, as: .registrationFailed, nil, "\(mailbox.forAudit(of: nil)) is not allowed")
  }

  private func isInvited(_ mailbox: Mailbox, _ records: Records) throws -> Bool {
    try records.ticket(mailbox.ascii, as: Self.invited, spending: false) == true
  }

  private func mailLinkToJoin(to mailbox: Mailbox, guest: String?, _ records: Records) throws {
    let token = try records.issue(
      JoinLink(email: mailbox.text, guest: guest), as: LinkPurpose.join.rawValue,
      for: LinkPurpose.join.lifetime)
    try records.post(Letter(.join, token: token, to: mailbox, of: nil, records))
  }
}
