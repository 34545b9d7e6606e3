import BiodAuthCore
import BiodPosix
import BiodTextFormats

// Changing an account's name and email.
extension Accounts {
  package func changeName(to name: String, by requester: Requester) throws -> User {
    try Problem.unless(noneOf: Registration.faults(inName: name))
    return try store.write(for: requester) { records in
      var account = try signedIn(records).account
      guard account.user.name != name.trimmed else { return account.user }
      account.user.name = name.trimmed.composed
      try records.save(&account)
      try records.audit(.nameChanged, account.id)
      try notify(account, .nameChanged, records)
      return account.user
    }
  }

  /// Mails a verification link to the new address. Nothing changes until that is used.
  package func requestEmailChange(to email: String, by requester: Requester) throws {
    let mailbox = try Mailbox(new: email)
    defer { mailQueued.signal() }
    try store.write(for: requester) { records in
      var account = try signedIn(records, recently: true).account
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
      try mail(.verify, to: mailbox, of: account, records)
    }
  }

  /// The link for the new address has been used.
  func changeEmail(of account: inout Account, to mailbox: Mailbox, _ records: Records) throws {
    try requireAvailable(mailbox, records)
    try records.takeEmail(mailbox)
    try EmailUndo(self).announceChange(of: &account, to: mailbox, records)
    try records.audit(.emailChanged, account.id, "\(account.user.email ?? "none") to \(mailbox.text)")
    (account.user.email, account.credentials.pendingEmail) = (mailbox.text, nil)
    account.credentials.epoch += 1  // Links that went to the old address stop working.
  }

  private func requireAvailable(_ mailbox: Mailbox, _ records: Records) throws {
    guard try records.firmHolder(of: mailbox) == nil else { throw Problem.emailTaken }
    if case .domains = policy.admission { try requireAdmission(of: mailbox, records) }
  }
}
