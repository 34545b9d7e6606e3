/// How much mail of one kind may go to an address.
///
/// Each address has its own count, which is the same whether or not an account has it. Other spellings of an inbox,
/// such as `ada+1@`, also share one, since anyone can make those up. An address that its account has verified does
/// not share, or a stranger could use up its owner's mail.
struct MailLimit {
  private let kind: String
  private let mailbox: Mailbox
  private let account: Account?
  private let records: Records

  /// `account` is the one that the mail is about.
  init(_ kind: some RawRepresentable<String>, to mailbox: Mailbox, of account: Account?, _ records: Records) {
    (self.kind, self.mailbox, self.account, self.records) = (kind.rawValue, mailbox, account, records)
  }

  /// Counts a mail that nobody has asked for. False if it must be left out.
  func allows() throws -> Bool { try addressWait() == nil && inboxWait() == nil }

  /// Counts a mail that a signed-in user has asked for, or refuses it.
  func require() throws { try refuse(waiting: addressWait() ?? inboxWait()) }

  /// Counts a request from anyone, or refuses it. If a mail is to follow, ask `inboxAllows` too, and keep its answer
  /// from the requester: it tells which addresses have accounts.
  func countRequest() throws {
    let advice = " If a link has been mailed, that one still works."
    // Otherwise whoever typed another's address would get five more mails to it with each sign-in.
    let client = isProved ? KnownClient(of: account, records) : nil
    try refuse(waiting: addressWait(for: client), advice)
  }

  func inboxAllows() throws -> Bool { try inboxWait() == nil }

  private var isProved: Bool { account?.user.verified == true && account?.mailbox == mailbox }

  private func addressWait(for client: KnownClient? = nil) throws -> Int? {
    try records.count(.mail(kind: kind, to: mailbox, client: client?.name))
  }

  private func inboxWait() throws -> Int? {
    try isProved || mailbox.inbox == mailbox.ascii
      ? nil : records.count(.inbox(kind: kind, mailbox.inbox))
  }

  private func refuse(waiting seconds: Int?, _ advice: String = "") throws {
    guard let seconds else { return }
    let wait = Problem.tooManyAttempts("emails to this address", seconds: seconds)
    throw try records.refusing(
      Problem(wait.kind, wait.description + advice, retryAfter: seconds), as: .refused, account?.id,
      "too much mail to \(mailbox.forAudit(of: account?.id))")
  }
}
