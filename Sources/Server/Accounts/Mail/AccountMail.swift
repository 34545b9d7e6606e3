import BiodAuthCore

/// What a mailed link stands for.
struct AccountLink: Codable {
  let account: String
  let epoch: Int
  /// For a verification link that changes the account's email.
  let newEmail: String?
  /// Nil in a link from before format 4.
  let sentTo: String?

  func isCurrent(for account: Account, as purpose: LinkPurpose) -> Bool {
    // A link that only verifies lets nobody in, so it lasts for as long as the account has that email.
    if purpose == .verify, newEmail == nil, let sentTo { return sentTo == account.mailbox?.ascii }
    return epoch == account.credentials.epoch
      && (newEmail == nil || newEmail == account.credentials.pendingEmail)
  }
}

extension Account {
  /// Tells the owner of a change, in case it was not they who made it.
  func notify(_ notice: MailNotice, _ records: Records) throws {
    guard let mailbox, try MailLimit(notice, to: mailbox, of: self, records).allows() else { return }
    try records.post(Letter(notice, to: mailbox, of: id, at: records.now))
  }

  /// At registration, where too much mail is no reason to refuse: the link can be asked for again.
  func mailVerification(_ records: Records) throws {
    guard let mailbox, !user.verified,
      try MailLimit(LinkPurpose.verify, to: mailbox, of: self, records).allows()
    else { return }
    try mailLink(.verify, to: mailbox, records)
  }

  func mailLink(_ purpose: LinkPurpose, to recipient: Mailbox, _ records: Records) throws {
    let newEmail = recipient == mailbox ? nil : recipient.text
    let link = AccountLink(account: id, epoch: credentials.epoch, newEmail: newEmail, sentTo: recipient.ascii)
    var letter = try Letter(purpose, standingFor: link, to: recipient, of: id, records)
    letter.changesEmail = newEmail != nil
    try records.post(letter)
    try records.audit(.linkRequested, id, purpose.rawValue)
  }
}
