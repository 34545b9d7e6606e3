import BiodAuthCore
import BiodPosix
import BiodTextFormats

/// A failure of the server's own: what to tell the user, and what to log.
package struct Breakdown: Error {
  package let problem: Problem
  package let cause: any Error
}

/// Making accounts.
package struct Registrations: Sendable {
  let store: AccountStore
  let access: SessionAccess
  let grants: Grants
  let passwordRules: PasswordRules
  let invitations: Invitations
  let admission: Admission
  let allowsGuests: Bool

  package func register(_ form: Registration, by requester: Requester) throws -> Grant {
    try enrol(form, as: nil, by: requester) { records, guest, fill in
      var account = guest ?? Account(user: User(id: newID(), email: nil, name: ""))
      // The link came back without the guest's session, so whoever has that may be a stranger.
      if guest != nil { try account.replacePassword(with: nil, records) }
      fill(&account)
      try guest == nil ? records.create(&account) : records.save(&account)
      try records.audit(
        guest == nil ? .accountCreated : .accountUpgraded, account.id,
        form.password == nil ? "no password" : "password")
      try account.mailVerification(records)
      return try grants.startSession(account, by: "registration", records)
    }
  }

  package func registerGuest(by requester: Requester) throws -> Grant {
    guard allowsGuests else {
      throw Problem(.notAllowed, "This service does not allow guests. Please register with an email.")
    }
    return try creating(for: requester) {
      try store.write(for: requester) { records in
        var account = Account(user: User(id: newID(), email: nil, name: "Guest"))
        try records.create(&account)
        try records.audit(.accountCreated, account.id, "guest")
        return try grants.startSession(account, by: "registration", records)
      }
    }
  }

  /// Gives an email, and perhaps a password, to an account that has none. It keeps its id.
  package func upgrade(_ form: Registration, by requester: Requester) throws -> User {
    try enrol(form, as: access.user(of: requester).id, by: requester) { records, _, fill in
      var account = try access.signedIn(records, recently: true).account
      guard account.user.email == nil else { throw Problem(.conflict, "This account has an email already.") }
      fill(&account)
      try records.save(&account)
      try records.audit(.accountUpgraded, account.id)
      try account.mailVerification(records)
      return account.user
    }
  }

  /// Checks a form, and in one transaction has `apply` put it into an account. That gets the guest who
  /// asked for the form's link, if any.
  private func enrol<Result>(
    _ form: Registration, as asker: String?, by requester: Requester,
    apply: (Records, _ guest: Account?, _ fill: (inout Account) -> Void) throws -> Result
  ) throws -> Result {
    var form = form
    if let token = form.token, form.email.isEmpty {
      form.email = try invitations.email(joiningBy: token, by: requester)
    }
    form.password = form.password?.composedPassword
    try Problem.unless(noneOf: form.faults(under: passwordRules.policy))
    let mailbox = try Mailbox(new: form.email)
    if let password = form.password {
      try passwordRules.requireUnguessable(password, knowing: [mailbox.text, form.name])
    }
    guard admission == .open || form.token != nil else {
      try invitations.requestLinkToJoin(form.email, guest: asker, by: requester)
      throw Problem(
        .linkRequired,
        "If \(mailbox.text) may register here, we have mailed it a link. Open that to make your account.")
    }
    return try creating(for: requester) {
      let hash = try form.password.map(passwordRules.hasher.hash)
      return try store.write(for: requester) { records in
        // The link first, or any made-up token would tell who is a member of a closed server.
        let link = try form.token.map { try invitations.joiner(by: $0, spending: true, records) }
        guard link?.mailbox ?? mailbox == mailbox else {
          throw Problem(.invalidLink, "This link was sent to another email. Use that one.")
        }
        try admission.admit(mailbox, isProved: link != nil, records)
        if link != nil { try records.takeEmail(mailbox) }
        if let holder = try records.accountID(by: .email(mailbox)) {
          throw try records.refusing(.emailTaken, as: .registrationFailed, holder, "the email is taken")
        }
        let guest = try link?.guest.flatMap(records.account).flatMap { $0.user.guest ? $0 : nil }
        return try apply(records, guest) {
          ($0.user.email, $0.user.verified, $0.credentials.isEmailTyped) = (mailbox.text, link != nil, true)
          ($0.user.name, $0.credentials.passwordHash) = (form.name.trimmed.composed, hash)
        }
      }
    }
  }

  private func creating<Result>(for requester: Requester, _ body: () throws -> Result) throws -> Result {
    do { return try body() } catch {
      if error is Problem { throw error }
      let isKeys = error is KeyUnavailable
      // If the database is down altogether, only the log will have it.
      try? store.write(for: requester) { try $0.audit(.registrationFailed, nil, isKeys ? "keys" : "storage") }
      throw Breakdown(
        problem: isKeys ? .setupFailed : Problem(.unavailable, "Unable to create account. Please try again."),
        cause: error)
    }
  }
}
