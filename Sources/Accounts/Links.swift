import AuthCore
import Posix

/// What a mailed link stands for.
private struct Link: Codable {
  let account: String
  let epoch: Int
}

// Mailed links.
extension Accounts {
  /// A sign-in or reset link. The answer is the same whether or not the email is known.
  package func requestLink(_ purpose: LinkPurpose, to email: String, by caller: Caller) throws {
    let mailbox = try Mailbox(checking: email)
    guard purpose != .verify else { throw Problem(.invalidFields, "purpose must be link or reset.") }
    defer { mailQueued.signal() }
    try store.write(for: caller) { records in
      try countMail(to: mailbox, records)
      guard let account = try records.account(by: .email(mailbox)), !account.isLocked else {
        return try records.audit(.accountNotFound, nil, "\(mailbox.text), for a \(purpose.rawValue) mail")
      }
      try mail(purpose, to: account, mailbox, records)
    }
  }

  package func resendVerification(by caller: Caller) throws {
    defer { mailQueued.signal() }
    try store.write(for: caller) { records in
      let account = try signedIn(records).account
      guard let mailbox = account.mailbox, !account.user.verified else {
        throw Problem(.conflict, "This account has no email that needs verifying.")
      }
      try countMail(to: mailbox, records)
      try mail(.verify, to: account, mailbox, records)
    }
  }

  /// Whom a link was sent to. Looking does not spend it.
  package func inspect(_ purpose: LinkPurpose, token: String, by caller: Caller) throws -> User {
    try store.write(for: caller, durable: false) {
      try follow(purpose, token, spending: false, $0).user
    }
  }

  package func signIn(link token: String, by caller: Caller) throws -> Grant {
    try store.write(for: caller) { records in
      var account = try follow(.signIn, token, spending: true, records)
      try proveEmail(of: &account, by: "a mailed link", records)
      try requireOneStep(account, by: "link", records)
      return try startSession(account, by: "link", records)
    }
  }

  package func resetPassword(_ form: PasswordReset, by caller: Caller) throws -> Grant {
    _ = try inspect(.reset, token: form.token, by: caller)
    let hash = try hashOfNew(form.password, confirmation: form.confirmation)
    return try store.write(for: caller) { records in
      var account = try follow(.reset, form.token, spending: true, records)
      try proveEmail(of: &account, by: "a reset", records)
      try records.forgiveWrongPasswords(of: account)
      try startOver(&account, withPassword: hash, records)
      try records.audit(.passwordReset, account.id)
      return try startSession(account, by: "reset", records)
    }
  }

  /// It counts only from the account's own session. Otherwise the mailbox's owner, by one click, would
  /// vouch for a squatter's password.
  package func verifyEmail(token: String, by caller: Caller) throws -> User {
    try store.write(for: caller) { records in
      let session = try liveSession(records)
      var account = try follow(.verify, token, spending: false, records)
      guard session.account == account.id else {
        let problem = Problem(.conflict, "Please log in to the account that this link was sent for.")
        throw try records.refusing(problem, as: .wrongLink, account.id, "verify, from another account")
      }
      try records.spend(token, as: LinkPurpose.verify.rawValue)
      account.user.verified = true
      try records.save(&account)
      try records.audit(.emailVerified, account.id)
      return account.user
    }
  }

  /// At registration, where too much mail is no reason to refuse: the link can be asked for again.
  func mailVerification(to account: Account, _ records: Records) throws {
    guard let mailbox = account.mailbox, try records.count(.mail(mailbox)) == nil
    else { return }
    try mail(.verify, to: account, mailbox, records)
  }

  /// Someone has shown that the mailbox is theirs. If nobody had before, whoever made the account may be a
  /// stranger, and keeps nothing.
  func proveEmail(of account: inout Account, by proof: String, _ records: Records) throws {
    guard !account.user.verified else { return }
    account.user.verified = true
    try startOver(&account, withPassword: nil, records)
    try records.audit(.accountCleared, account.id, "the email was first proved by \(proof)")
    try records.audit(.emailVerified, account.id)
  }

  /// Takes away every way in, since an intruder may have added any. The owner's own provider comes back with
  /// its next sign-in if it vouches for the email, and otherwise when they connect it again.
  private func startOver(_ account: inout Account, withPassword hash: String?, _ records: Records) throws {
    account.credentials.identities = []
    try replacePassword(of: &account, with: hash, records)
  }

  private func countMail(to mailbox: Mailbox, _ records: Records) throws {
    guard let seconds = try records.count(.mail(mailbox)) else { return }
    throw try records.refusing(
      .tooManyAttempts("emails to this address", seconds: seconds), as: .refused, nil,
      "too much mail to \(mailbox.text)")
  }

  private func mail(_ purpose: LinkPurpose, to account: Account, _ mailbox: Mailbox, _ records: Records)
    throws
  {
    let link = Link(account: account.id, epoch: account.credentials.epoch)
    let token = try records.issue(link, as: purpose.rawValue, for: purpose.lifetime)
    try records.post(
      Letter(
        id: newID(), account: account.id, recipient: mailbox.ascii, purpose: purpose,
        link: "\(policy.origins[0])/\(purpose.rawValue)?token=\(token)", written: records.now.milliseconds,
        clearsAccount: purpose == .signIn && !account.user.verified))
    try records.audit(.linkRequested, account.id, purpose.rawValue)
  }

  private func follow(_ purpose: LinkPurpose, _ token: String, spending: Bool, _ records: Records) throws
    -> Account
  {
    let link: Link? = try records.ticket(token, as: purpose.rawValue, spending: spending)
    // A verification link lets nobody in, so a change of password need not end it.
    guard let link, let account = try records.account(link.account),
      purpose == .verify || link.epoch == account.credentials.epoch
    else {
      let problem = Problem(
        .invalidLink, "This link has expired or was already used. Please ask for a new one.")
      throw try records.refusing(problem, as: .wrongLink, link?.account, purpose.rawValue)
    }
    try requireUnlocked(account, for: purpose.rawValue, records)
    return account
  }
}
