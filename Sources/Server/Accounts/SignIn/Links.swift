import BiodAuthCore
import BiodPosix

/// Whom a link was sent for.
package struct LinkSubject {
  package let user: User
  /// The email that the link would give them.
  package let newEmail: String?
  package let hasDevice: Bool
  package let hasPasskey: Bool
}

/// Asking for a mailed link, and opening one to sign in or to reset the password.
package struct Links: Sendable {
  let store: AccountStore
  let grants: Grants
  let passwordRules: PasswordRules
  let admission: Admission
  let providers: [ProviderRule]

  /// A sign-in or reset link. The answer is the same whether or not the email is known.
  package func request(_ purpose: LinkPurpose, to email: String, by requester: Requester) throws {
    let mailbox = try Mailbox(checking: email)
    guard [.signIn, .reset].contains(purpose) else {
      throw Problem(.invalidFields, "purpose must be link, reset or join.")
    }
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
      let names = providers.inPlaceOfLinks(for: account)
      guard !names.isEmpty, account.user.verified else {
        return try account.mailLink(purpose, to: mailbox, records)
      }
      var letter = Letter(.useProvider, to: mailbox, of: account.id, at: records.now)
      letter.providers = names
      try records.post(letter)
      try records.audit(.refused, account.id, "\(purpose.rawValue), in place of a provider")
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
      let account = try ownAccount(byLink: .signIn, form.token, madeAccount: form.madeAccount, records)
      try account.requireOneStep(by: "link", records)
      return try grants.startSession(account, by: "link", records)
    }
  }

  package func resetPassword(_ form: PasswordReset, by requester: Requester) throws -> Grant {
    let user = try inspect(.reset, token: form.token, by: requester).user
    let hash = try passwordRules.hashOfNew(form.password, confirmation: form.confirmation, of: user)
    return try store.write(for: requester) { records in
      var account = try ownAccount(byLink: .reset, form.token, madeAccount: form.madeAccount, records)
      try records.forgiveWrongPasswords(of: account)
      account.disconnectAddedProviders()
      try account.replacePassword(with: hash, records)
      try records.audit(.passwordReset, account.id)
      try account.notify(.passwordChanged, records)
      return try grants.startSession(account, by: "reset", records)
    }
  }

  /// Spends a link, and returns the account of whoever opened it: a new one, if the one it was mailed for is not theirs.
  private func ownAccount(
    byLink purpose: LinkPurpose, _ token: String, madeAccount: Bool?, _ records: Records
  ) throws -> Account {
    let holder = try follow(purpose, token, spending: true, records).account
    let proof = FirstProof(
      means: purpose == .reset ? .reset : .link, madeAccount: madeAccount, admission: admission,
      providers: providers)
    if let own = try holder.user.verified ? holder : proof.settle(with: holder, records) { return own }
    try admission.admit(holder.mailbox, isProved: true, records)
    var account = Account(user: User(id: newID(), email: holder.user.email, name: ""))
    (account.user.verified, account.credentials.isEmailTyped) = (true, true)
    try records.create(&account)
    try records.audit(.accountCreated, account.id, proof.means.rawValue)
    return account
  }

  func follow(_ purpose: LinkPurpose, _ token: String, spending: Bool, _ records: Records) throws
    -> (account: Account, newEmail: String?)
  {
    let link: AccountLink? = try records.ticket(token, as: purpose.rawValue, spending: spending)
    guard let link, let account = try records.account(link.account),
      link.isCurrent(for: account, as: purpose),
      purpose == .verify || !account.user.verified || providers.inPlaceOfLinks(for: account).isEmpty
    else { throw try records.refusing(.staleLink, as: .wrongLink, link?.account, purpose.rawValue) }
    try account.requireUnlocked(for: purpose.rawValue, records)
    if purpose != .verify, account.user.verified {
      try ProviderTie(of: account, under: providers)?.requireCurrent(account, for: purpose.rawValue, records)
    }
    return (account, link.newEmail)
  }
}

extension Problem {
  static let staleLink = Problem(
    .invalidLink, "This link has expired or was already used. Please ask for a new one.")
}
