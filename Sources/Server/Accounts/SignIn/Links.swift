import BiodAuthCore
import BiodPosix

/// What a mailed link stands for.
private struct Link: Codable {
  let account: String
  let epoch: Int
  /// For a verification link that changes the account's email.
  let newEmail: String?
}

// Mailed links.
extension Accounts {
  /// A sign-in or reset link. The answer is the same whether or not the email is known.
  package func requestLink(_ purpose: LinkPurpose, to email: String, by requester: Requester) throws {
    guard purpose != .join else { return try requestLinkToJoin(email, by: requester) }
    let mailbox = try Mailbox(checking: email)
    guard purpose != .verify else { throw Problem(.invalidFields, "purpose must be link, reset or join.") }
    defer { mailQueued.signal() }
    try store.write(for: requester) { records in
      let account = try records.account(by: .email(mailbox))
      try countMail(to: mailbox, of: account?.id, records)
      guard let account, !account.isLocked else {
        return try records.audit(
          .accountNotFound, account?.id,
          "\(mailbox.forAudit(of: account?.id)), for a \(purpose.rawValue) mail")
      }
      guard case let providers = providersInPlaceOfLinks(for: account), !providers.isEmpty else {
        return try mail(purpose, to: mailbox, of: account, records)
      }
      var letter = Letter(.useProvider, to: mailbox, of: account.id, at: records.now)
      letter.providers = providers
      try records.post(letter)
      try records.audit(.refused, account.id, "\(purpose.rawValue), in place of a provider")
    }
  }

  package func resendVerification(by requester: Requester) throws {
    defer { mailQueued.signal() }
    try store.write(for: requester) { records in
      let account = try signedIn(records).account
      guard let mailbox = account.mailbox, !account.user.verified else {
        throw Problem(.conflict, "This account has no email that needs verifying.")
      }
      try countMail(to: mailbox, of: account.id, records)
      try mail(.verify, to: mailbox, of: account, records)
    }
  }

  /// Whom a link was sent for, and the email that it would give them. Looking does not spend it.
  package func inspect(_ purpose: LinkPurpose, token: String, by requester: Requester) throws -> (
    user: User, newEmail: String?
  ) {
    try store.write(for: requester, durable: false) {
      let (account, newEmail) = try follow(purpose, token, spending: false, $0)
      return (account.user, newEmail)
    }
  }

  package func signIn(link token: String, by requester: Requester) throws -> Grant {
    try store.write(for: requester) { records in
      var account = try follow(.signIn, token, spending: true, records).account
      try proveEmail(of: &account, by: "a mailed link", records)
      try requireOneStep(account, by: "link", records)
      return try startSession(account, by: "link", records)
    }
  }

  package func resetPassword(_ form: PasswordReset, by requester: Requester) throws -> Grant {
    let user = try inspect(.reset, token: form.token, by: requester).user
    let hash = try hashOfNew(form.password, confirmation: form.confirmation, of: user)
    return try store.write(for: requester) { records in
      var account = try follow(.reset, form.token, spending: true, records).account
      try proveEmail(of: &account, by: "a reset", records)
      try records.forgiveWrongPasswords(of: account)
      // An intruder may have added a provider. The owner's own comes back with its next sign-in if it vouches
      // for the email, and otherwise when they connect it again.
      account.disconnect { _ in true }
      try replacePassword(of: &account, with: hash, records)
      try records.audit(.passwordReset, account.id)
      try notify(account, .passwordChanged, records)
      return try startSession(account, by: "reset", records)
    }
  }

  /// It counts only from the account's own session. Otherwise the mailbox's owner, by one click, would
  /// vouch for a squatter's password.
  package func verifyEmail(token: String, by requester: Requester) throws -> User {
    try store.write(for: requester) { records in
      let session = try liveSession(records)
      var (account, newEmail) = try follow(.verify, token, spending: false, records)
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

  /// At registration, where too much mail is no reason to refuse: the link can be asked for again.
  func mailVerification(to account: Account, _ records: Records) throws {
    guard let mailbox = account.mailbox, !account.user.verified, try records.count(.mail(mailbox)) == nil
    else { return }
    try mail(.verify, to: mailbox, of: account, records)
  }

  /// Someone has shown that the mailbox is theirs. If nobody had before, whoever made the account may be a
  /// stranger, and keeps nothing.
  func proveEmail(of account: inout Account, by proof: String, _ records: Records) throws {
    guard !account.user.verified else { return }
    account.user.verified = true
    (account.credentials.identities, account.credentials.formerIdentities) = ([], nil)
    try replacePassword(of: &account, with: nil, records)
    try records.audit(.accountCleared, account.id, "the email was first proved by \(proof)")
    try records.audit(.emailVerified, account.id)
  }

  func countMail(to mailbox: Mailbox, of account: String?, _ records: Records) throws {
    guard let seconds = try records.count(.mail(mailbox)) else { return }
    throw try records.refusing(
      .tooManyAttempts("emails to this address", seconds: seconds), as: .refused, account,
      "too much mail to \(mailbox.forAudit(of: account))")
  }

  func mail(_ purpose: LinkPurpose, to mailbox: Mailbox, of account: Account, _ records: Records) throws {
    let link = Link(
      account: account.id, epoch: account.credentials.epoch,
      newEmail: mailbox == account.mailbox ? nil : mailbox.text)
    let token = try records.issue(link, as: purpose.rawValue, for: purpose.lifetime)
    var letter = Letter(purpose, token: token, to: mailbox, of: account.id, records)
    letter.clearsAccount = purpose == .signIn && !account.user.verified
    letter.changesEmail = link.newEmail != nil
    try records.post(letter)
    try records.audit(.linkRequested, account.id, purpose.rawValue)
  }

  /// The names of the providers that a link would get round: their second factor, and their closing of a leaver's
  /// account. An email that was only typed gets links until it is proved, since a squatter may have typed it.
  func providersInPlaceOfLinks(for account: Account) -> [String] {
    guard !account.user.hasPassword, account.user.verified || account.credentials.isEmailTyped != true else {
      return []
    }
    return account.credentials.identities.compactMap { policy.providersWithoutLinks[$0.issuerWithoutSlash] }
  }

  private func follow(_ purpose: LinkPurpose, _ token: String, spending: Bool, _ records: Records) throws
    -> (account: Account, newEmail: String?)
  {
    let link: Link? = try records.ticket(token, as: purpose.rawValue, spending: spending)
    // A link that only verifies lets nobody in, so a change of password need not end it.
    guard let link, let account = try records.account(link.account),
      purpose == .verify && link.newEmail == nil || link.epoch == account.credentials.epoch,
      link.newEmail == nil || link.newEmail == account.credentials.pendingEmail,
      purpose == .verify || providersInPlaceOfLinks(for: account).isEmpty
    else { throw try records.refusing(.staleLink, as: .wrongLink, link?.account, purpose.rawValue) }
    try requireUnlocked(account, for: purpose.rawValue, records)
    return (account, link.newEmail)
  }
}

extension Problem {
  static let staleLink = Problem(
    .invalidLink, "This link has expired or was already used. Please ask for a new one.")
}
