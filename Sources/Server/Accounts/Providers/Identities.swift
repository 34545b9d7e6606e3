import BiodAuthCore
import BiodPosix

/// Whom a provider vouches for.
package struct Identity: Codable, Sendable {
  package struct Name: Codable, Equatable, Sendable {
    let provider: String
    let issuer: String
    let subject: String

    package init(provider: String, issuer: String, subject: String) {
      (self.provider, self.issuer, self.subject) = (provider, issuer, subject)
    }

    /// The operator may rename a provider, and subjects that only look alike are two people.
    package static func == (one: Name, other: Name) -> Bool {
      one.issuer == other.issuer && one.subject.utf8.elementsEqual(other.subject.utf8)
    }
  }

  let name: Name
  let email: String?
  let isEmailVerified: Bool
  /// Whether the provider has said that it is not, as against saying nothing.
  let isEmailDoubted: Bool?
  let fullName: String?
  /// When the user last proved who they are to the provider, in milliseconds since 1970. Nil if it did not say.
  let proved: Int64?
  /// Whether it is a person's own at Google or Apple, and not one that an organisation gave them.
  let isPersonal: Bool?

  package init(
    _ name: Name, email: String?, isEmailVerified: Bool?, fullName: String?, proved: Timestamp?,
    isPersonal: Bool
  ) {
    (self.proved, self.isPersonal) = (proved?.milliseconds, isPersonal)
    (self.name, self.email, self.fullName) = (name, email, fullName)
    (self.isEmailVerified, isEmailDoubted) = (isEmailVerified == true, isEmailVerified == false)
  }
}

/// Which account a provider's identity leads to.
package struct Identities: Sendable {
  let access: SessionAccess
  let grants: Grants
  let admission: Admission
  let providers: [ProviderRule]

  package func disconnect(provider: String, by requester: Requester) throws -> User {
    try access.write(for: requester) { _, account, records in
      guard account.user.providers.contains(provider) else {
        throw Problem(.notFound, "That provider is not connected.")
      }
      if let tie = ProviderTie(of: account, under: providers), tie.identity.provider == provider {
        throw tie.refusalToPart
      }
      let getsLinks = account.user.verified && providers.inPlaceOfLinks(for: account).isEmpty
      guard account.user.hasPassword || getsLinks || account.user.providers.count > 1 else {
        throw Problem(
          .conflict, "Set a password or connect another provider first, so that you can still sign in.")
      }
      account.disconnect { $0.provider == provider }
      try records.save(&account)
      try records.endSessions(of: account.id) {
        $0.method == provider && requester.token?.hasPrefix($0.id) != true
      }
      try records.audit(.providerUnlinked, account.id, provider)
      return account.user
    }
  }

  /// `joining` is the session whose account the identity is being added to. `madeAccount` is for a `FirstProof`.
  func signIn(_ identity: Identity, joining session: String?, madeAccount: Bool?, _ records: Records) throws
    -> Grant
  {
    let (provider, mailbox) = (identity.name.provider, identity.email.flatMap { try? Mailbox(new: $0) })
    let known = try records.account(by: .identity(identity.name))
    let joined = try session.map { try self.account(inSession: $0, records) }
    if let joined { try requireConnectable(identity.name, of: known, to: joined.account, records) }
    let found =
      try joined?.account ?? known
      ?? self.account(byEmailOf: identity, mailbox, madeAccount: madeAccount, records)
    var account = found ?? Account(user: User(id: newID(), email: nil, name: ""))
    try account.requireUnlocked(for: provider, records)
    let makesAccount = found == nil || account.user.guest
    if known == nil, account.user.email == nil, makesAccount || mailbox != nil {
      // Before the email's holder is looked for, or a closed server would tell who is a member.
      try admission.admit(mailbox, isProved: identity.isEmailVerified, records)
      if let mailbox { try giveEmail(mailbox, of: identity, to: &account, records) }
    } else if identity.isEmailVerified, mailbox != nil, mailbox == account.mailbox {
      // From the account's own session or identity, this is as good as its verification link.
      account.user.verified = true
    }
    if makesAccount || account.credentials.maker?.identity == identity.name {
      account.credentials.maker = Maker(
        identity: identity.name, isPersonal: identity.isPersonal == true, returned: records.now.milliseconds)
      // An account with two steps is about to be refused. It has returned all the same.
      if known != nil { try records.saveCredentials(of: account) }
    }
    if joined == nil { try account.requireOneStep(by: provider, records) }
    // Apple sends the name only the first time.
    if account.user.guest || account.user.name.isEmpty, let name = identity.fullName,
      Registration.faults(inName: name).isEmpty
    {
      account.user.name = name.trimmed
    }
    let isNew = !account.credentials.identities.contains(identity.name)
    account.connect(identity.name)
    try found == nil ? records.create(&account) : records.save(&account)
    if isNew { try records.audit(found == nil ? .accountCreated : .providerLinked, account.id, provider) }
    if isNew, let found { try found.notify(.providerAdded, records) }
    if found?.user.email == nil { try account.mailVerification(records) }
    let proved = max(
      Timestamp(milliseconds: identity.proved ?? 0), joined?.proved ?? Timestamp(milliseconds: 0))
    return try grants.startSession(account, by: provider, proved: proved, records)
  }

  private func requireConnectable(
    _ name: Identity.Name, of known: Account?, to account: Account, _ records: Records
  ) throws {
    if let known, known.id != account.id {
      let problem = Problem(
        .conflict, "That \(name.provider) account already signs in to another account here.")
      throw try records.refusing(
        problem, as: .providerRejected, account.id, "\(name.provider): linked to another account")
    }
    // It would take the other's place.
    if let tie = ProviderTie(of: account, under: providers), tie.identity.issuer == name.issuer,
      tie.identity != name
    {
      throw try records.refusing(
        tie.refusalToPart, as: .providerRejected, account.id, "\(name.provider): a second subject")
    }
  }

  private func giveEmail(
    _ mailbox: Mailbox, of identity: Identity, to account: inout Account, _ records: Records
  ) throws {
    if identity.isEmailVerified, try records.firmHolder(of: mailbox) == nil { try records.takeEmail(mailbox) }
    if let holder = try records.accountID(by: .email(mailbox)) {
      throw try records.refusing(
        .emailTaken, as: .providerRejected, holder, "\(identity.name.provider): the email is taken")
    }
    (account.user.email, account.user.verified) = (mailbox.text, identity.isEmailVerified)
    account.credentials.isEmailTyped = identity.isEmailDoubted
  }

  /// Only an email that the provider has verified leads to the account that holds it. Nor does that, if another
  /// provider made the account, or if it has known someone else at this one, whose address this was before.
  private func account(
    byEmailOf identity: Identity, _ mailbox: Mailbox?, madeAccount: Bool?, _ records: Records
  ) throws -> Account? {
    guard identity.isEmailVerified, let mailbox, let holder = try records.account(by: .email(mailbox)) else {
      return nil
    }
    let (provider, maker) = (identity.name.provider, holder.credentials.maker?.identity)
    try holder.requireUnlocked(for: provider, records)
    guard holder.user.verified else {
      let proof = FirstProof(
        means: .provider, madeAccount: madeAccount, admission: admission, providers: providers)
      return try proof.settle(with: holder, records)
    }
    let isSecondSubject = holder.knowsAnother(than: identity.name)
    guard maker != identity.name, maker != nil || isSecondSubject else { return holder }
    let problem = Problem(
      .conflict,
      "\(Problem.emailTaken), for another \(isSecondSubject ? "\(provider) account" : "provider"). If it is yours, sign in "
        + "another way and connect this one there. If not, please contact the operator of this service.")
    throw try records.refusing(
      problem, as: .providerRejected, holder.id,
      "\(provider): \(isSecondSubject ? "a second subject" : "another provider made the account")")
  }

  private func account(inSession id: String, _ records: Records) throws -> (
    account: Account, proved: Timestamp
  ) {
    guard let session = try records.session(id), let account = try records.account(session.account) else {
      throw Problem.signInRequired
    }
    try access.lifetimes.requireLive(session, at: records.now)
    return (account, session.proved)
  }
}
