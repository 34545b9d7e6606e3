import BiodAuthCore
import BiodPosix

/// What a mailed link stands for.
private struct Link: Codable {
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

/// Whom a link was sent for.
package struct LinkSubject {
  package let user: User
  /// The email that the link would give them.
  package let newEmail: String?
  package let hasDevice: Bool
  package let hasPasskey: Bool
}

// Mailed links.
extension Accounts {
  /// A sign-in or reset link. The answer is the same whether or not the email is known.
  package func requestLink(_ purpose: LinkPurpose, to email: String, by requester: Requester) throws {
    guard purpose != .join else { return try requestLinkToJoin(email, by: requester) }
    let mailbox = try Mailbox(checking: email)
    guard [.signIn, .reset].contains(purpose) else {
      throw Problem(.invalidFields, "purpose must be link, reset or join.")
    }
    defer { mailQueued.signal() }
    try store.write(for: requester) { records in
      let account = try records.account(by: .email(mailbox))
      let limit = MailLimit(purpose, to: mailbox, of: account, records)
      try limit.countRequest()
      guard let account, !account.isLocked else {
        return try records.audit(
          .accountNotFound, account?.id,
          "\(mailbox.forAudit(of: account?.id)), for a \(purpose.rawValue) mail")
      }
      guard try limit.inboxAllows() else { return }
      guard case let providers = providersInPlaceOfLinks(for: account), !providers.isEmpty,
        account.user.verified
      else {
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
      try MailLimit(LinkPurpose.verify, to: mailbox, of: account, records).require()
      try mail(.verify, to: mailbox, of: account, records)
    }
  }

  /// Looking does not spend it.
  package func inspect(_ purpose: LinkPurpose, token: String, by requester: Requester) throws -> LinkSubject {
    try store.write(for: requester, durable: false) {
      let (account, newEmail) = try follow(purpose, token, spending: false, $0)
      return LinkSubject(
        user: account.user, newEmail: newEmail, hasDevice: !account.devices.isEmpty,
        hasPasskey: !account.passkeys.isEmpty)
    }
  }

  package func signIn(_ form: LinkSignIn, by requester: Requester) throws -> Grant {
    try store.write(for: requester) { records in
      let proof = FirstProof(means: .link, madeAccount: form.madeAccount, accounts: self)
      let account = try ownAccount(
        follow(.signIn, form.token, spending: true, records).account, proof, records)
      try requireOneStep(account, by: "link", records)
      return try startSession(account, by: "link", records)
    }
  }

  package func resetPassword(_ form: PasswordReset, by requester: Requester) throws -> Grant {
    let user = try inspect(.reset, token: form.token, by: requester).user
    let hash = try hashOfNew(form.password, confirmation: form.confirmation, of: user)
    return try store.write(for: requester) { records in
      let proof = FirstProof(means: .reset, madeAccount: form.madeAccount, accounts: self)
      var account = try ownAccount(
        follow(.reset, form.token, spending: true, records).account, proof, records)
      try records.forgiveWrongPasswords(of: account)
      account.disconnectAddedProviders()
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
    guard let mailbox = account.mailbox, !account.user.verified,
      try MailLimit(LinkPurpose.verify, to: mailbox, of: account, records).allows()
    else { return }
    try mail(.verify, to: mailbox, of: account, records)
  }

  /// The account of whoever has opened a link that was mailed for `holder`. It is a new one if that is not theirs.
  private func ownAccount(_ holder: Account, _ proof: FirstProof, _ records: Records) throws -> Account {
    if let own = try holder.user.verified ? holder : proof.settle(with: holder, records) { return own }
    try admit(holder.mailbox, isProved: true, records)
    var account = Account(user: User(id: newID(), email: holder.user.email, name: ""))
    (account.user.verified, account.credentials.isEmailTyped) = (true, true)
    try records.create(&account)
    try records.audit(.accountCreated, account.id, proof.means.rawValue)
    return account
  }

  func mail(_ purpose: LinkPurpose, to mailbox: Mailbox, of account: Account, _ records: Records) throws {
    let link = Link(
      account: account.id, epoch: account.credentials.epoch,
      newEmail: mailbox == account.mailbox ? nil : mailbox.text, sentTo: mailbox.ascii)
    let token = try records.issue(link, as: purpose.rawValue, for: purpose.lifetime)
    var letter = Letter(purpose, token: token, to: mailbox, of: account.id, records)
    letter.changesEmail = link.newEmail != nil
    try records.post(letter)
    try records.audit(.linkRequested, account.id, purpose.rawValue)
  }

  /// The names of the providers that a link would get round: their second factor, and their closing of a leaver's
  /// account. An email that was only typed has none until it is proved, since a squatter may have connected them.
  ///
  /// Any unverified email still gets links, by which its owner can at least take it for a new account.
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
    guard let link, let account = try records.account(link.account),
      link.isCurrent(for: account, as: purpose),
      purpose == .verify || !account.user.verified || providersInPlaceOfLinks(for: account).isEmpty
    else { throw try records.refusing(.staleLink, as: .wrongLink, link?.account, purpose.rawValue) }
    try requireUnlocked(account, for: purpose.rawValue, records)
    if purpose != .verify, account.user.verified {
      try ProviderTie(of: account, under: policy)?.requireCurrent(account, for: purpose.rawValue, records)
    }
    return (account, link.newEmail)
  }
}

extension Problem {
  static let staleLink = Problem(
    .invalidLink, "This link has expired or was already used. Please ask for a new one.")
}
