import AuthCore
import Posix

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
}

// Invitations, and links to join.
extension Accounts {
  private static let invited = "invited"

  /// Lets this email register for as long as the link that is mailed to it lasts.
  package func invite(_ email: String) throws {
    let mailbox = try Mailbox(new: email)
    try store.write(for: .server) { records in
      guard try records.accountID(by: .email(mailbox)) == nil else { throw Problem.emailTaken }
      try records.issue(true, as: Self.invited, for: LinkPurpose.join.lifetime, token: mailbox.ascii)
      try mailLinkToJoin(to: mailbox, records)
      try records.audit(.accountInvited, nil, "by the operator")
    }
  }

  package func withdrawInvitation(_ email: String) throws {
    let mailbox = try Mailbox(checking: email)
    try store.write(for: .server) { records in
      guard try isInvited(mailbox, records) else {
        throw Problem(.notFound, "That email has no open invitation.")
      }
      try records.spend(mailbox.ascii, as: Self.invited)
      try records.audit(.invitationWithdrawn, nil, "by the operator")
    }
  }

  /// Mails a link to join, if this email may.
  package func requestLinkToJoin(_ email: String, by caller: Caller) throws {
    let mailbox = try Mailbox(new: email)
    defer { mailQueued.signal() }
    try store.write(for: caller) { records in
      if let holder = try records.accountID(by: .email(mailbox)) {
        throw try records.refusing(.emailTaken, as: .registrationFailed, holder, "the email is taken")
      }
      try requireAdmission(of: mailbox, records)
      try countMail(to: mailbox, of: nil, records)
      try mailLinkToJoin(to: mailbox, records)
    }
  }

  /// The email that a link to join was sent to. Looking does not spend it.
  package func email(joiningBy token: String, by caller: Caller) throws -> String {
    try store.write(for: caller, durable: false) { try mailbox(joiningBy: token, spending: false, $0).text }
  }

  func mailbox(joiningBy token: String, spending: Bool, _ records: Records) throws -> Mailbox {
    let email: String? = try records.ticket(token, as: LinkPurpose.join.rawValue, spending: spending)
    guard let mailbox = email.flatMap(Mailbox.init) else {
      throw try records.refusing(.staleLink, as: .wrongLink, nil, LinkPurpose.join.rawValue)
    }
    return mailbox
  }

  /// For an email that is about to get an account. Nil is one that has not been proved.
  func admit(_ mailbox: Mailbox?, _ records: Records) throws {
    try requireAdmission(of: mailbox, records)
    if let mailbox, policy.admission != .open { try records.spend(mailbox.ascii, as: Self.invited) }
  }

  func requireAdmission(of mailbox: Mailbox?, _ records: Records) throws {
    guard policy.admission != .open else { return }
    if case .domains(let domains) = policy.admission, let mailbox, domains.contains(mailbox.domain) { return }
    if let mailbox, try isInvited(mailbox, records) { return }
    let problem = Problem(
      .notAllowed, policy.admission.explanation + " Please ask the operator of this service.")
    throw try records.refusing(
      problem, as: .registrationFailed, nil,
      mailbox == nil ? "the email is not proved" : "the email is not allowed")
  }

  private func isInvited(_ mailbox: Mailbox, _ records: Records) throws -> Bool {
    try records.ticket(mailbox.ascii, as: Self.invited, spending: false) == true
  }

  private func mailLinkToJoin(to mailbox: Mailbox, _ records: Records) throws {
    let token = try records.issue(mailbox.text, as: LinkPurpose.join.rawValue, for: LinkPurpose.join.lifetime)
    try records.post(Letter(.join, token: token, to: mailbox, of: nil, at: records.now))
  }
}
