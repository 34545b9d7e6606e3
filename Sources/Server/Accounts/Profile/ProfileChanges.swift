import BiodAuthCore
import BiodPosix
import BiodTextFormats

/// What an owner does to their account's name and email, and deleting the account.
package struct ProfileChanges: Sendable {
  let store: AccountStore
  let access: SessionAccess
  let links: Links
  let admission: Admission

  package func changeName(to name: String, by requester: Requester) throws -> User {
    try Problem.unless(noneOf: Registration.faults(inName: name))
    return try access.write(for: requester) { _, account, records in
      guard account.user.name != name.trimmed else { return account.user }
      account.user.name = name.trimmed.composed
      try records.save(&account)
      try records.audit(.nameChanged, account.id)
      try account.notify(.nameChanged, records)
      return account.user
    }
  }

  /// Mails a verification link to the new address. Nothing changes until that is used.
  package func requestEmailChange(to email: String, by requester: Requester) throws {
    let mailbox = try Mailbox(new: email)
    try access.write(for: requester, recently: true) { _, account, records in
      // One whose email has gone to its real owner was admitted, and is a guest only in having none.
      guard !account.user.guest || account.credentials.isEmailTyped != nil else {
        throw Problem(.conflict, "A guest gets an email by registering.")
      }
      guard account.mailbox != mailbox else {
        throw Problem(.conflict, "That is this account's email already.")
      }
      try requireAvailable(mailbox, records)
      try MailLimit(LinkPurpose.verify, to: mailbox, of: account, records).require()
      account.credentials.pendingEmail = mailbox.text
      try records.save(&account)
      try account.mailLink(.verify, to: mailbox, records)
    }
  }

  package func resendVerification(by requester: Requester) throws {
    try access.write(for: requester) { _, account, records in
      guard let mailbox = account.mailbox, !account.user.verified else {
        throw Problem(.conflict, "This account has no email that needs verifying.")
      }
      try MailLimit(LinkPurpose.verify, to: mailbox, of: account, records).require()
      try account.mailLink(.verify, to: mailbox, records)
    }
  }

  /// It counts only from the account's own session. Otherwise the mailbox's owner, by one click, would
  /// vouch for a squatter's password.
  package func verifyEmail(token: String, by requester: Requester) throws -> User {
    try store.write(for: requester) { records in
      let session = try access.liveSession(records)
      var (account, newEmail) = try links.follow(.verify, token, spending: false, records)
      guard session.account == account.id else {
        let problem = Problem(.conflict, "Please log in to the account that this link was sent for.")
        throw try records.refusing(problem, as: .wrongLink, account.id, "verify, from another account")
      }
      try records.spend(token, as: LinkPurpose.verify.rawValue)
      if let mailbox = newEmail.flatMap(Mailbox.init) { try changeEmail(of: &account, to: mailbox, records) }
      account.user.verified = true
      try records.save(&account)
      try records.audit(.emailVerified, account.id)
      return account.user
    }
  }

  /// `setupFailed` is for a client that registered, and then could not keep the tokens.
  package func deleteOwnAccount(setupFailed: Bool, by requester: Requester) throws {
    try access.write(for: requester, recently: true) { _, account, records in
      if setupFailed { try records.audit(.registrationFailed, account.id, "the client's keychain failed") }
      try records.delete(account.id, because: "by its owner")
    }
    store.dropHistory()
  }

  /// The link for the new address has been used.
  private func changeEmail(of account: inout Account, to mailbox: Mailbox, _ records: Records) throws {
    try requireAvailable(mailbox, records)
    try records.takeEmail(mailbox)
    try EmailUndo.announceChange(of: &account, to: mailbox, records)
    try records.audit(.emailChanged, account.id, "\(account.user.email ?? "none") to \(mailbox.text)")
    (account.user.email, account.credentials.pendingEmail) = (mailbox.text, nil)
    account.credentials.epoch += 1  // Links that went to the old address stop working.
  }

  private func requireAvailable(_ mailbox: Mailbox, _ records: Records) throws {
    guard try records.firmHolder(of: mailbox) == nil else { throw Problem.emailTaken }
    if case .domains = admission { try admission.requireAllowed(mailbox, records) }
  }
}
