import BiodAuthCore

/// Who may make an account. Unless it is open, they must first prove their email: by a link to join, or by a
/// provider that vouches for it. Otherwise anyone could type an address that is allowed.
package enum Admission: Equatable, Sendable {
  case open
  /// Addresses at these domains, as the DNS has them, and whoever is invited.
  case domains([String])
  case invitation

  /// The kind of ticket that an invitation is.
  static let invited = "invited"

  package var explanation: String {
    guard case .domains(let domains) = self else { return "Registration here is by invitation." }
    return "Registration here is for addresses at \(domains.abridged), or by invitation."
  }

  /// For an email that is about to get an account.
  func admit(_ mailbox: Mailbox?, isProved: Bool, _ records: Records) throws {
    guard self != .open else { return }
    guard let mailbox, isProved else {
      let problem = Problem(
        .notAllowed,
        "\(explanation) The provider did not vouch for your email. Ask for a link on the sign-up page."
      )
      throw try records.refusing(problem, as: .registrationFailed, nil, "the email is not proved")
    }
    try requireAllowed(mailbox, records)
    try records.spend(mailbox.ascii, as: Self.invited)
  }

  func requireAllowed(_ mailbox: Mailbox, _ records: Records) throws {
    guard !covers(mailbox), try !isInvited(mailbox, records) else { return }
    let problem = Problem(.notAllowed, "That email cannot be used. \(explanation)")
    throw try records.refusing(
      problem, as: .registrationFailed, nil, "\(mailbox.forAudit(of: nil)) is not allowed")
  }

  func isInvited(_ mailbox: Mailbox, _ records: Records) throws -> Bool {
    try records.ticket(mailbox.ascii, as: Self.invited, spending: false) == true
  }

  func covers(_ mailbox: Mailbox) -> Bool {
    guard case .domains(let domains) = self else { return self == .open }
    // Mail servers pass on such addresses as a%elsewhere@here.
    let isRouted = mailbox.ascii.utf8.count(where: "%!@".utf8.contains) > 1
    return domains.contains(mailbox.domain) && !isRouted
  }
}
