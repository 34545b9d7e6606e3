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

    var issuerWithoutSlash: String { issuer.hasSuffix("/") ? String(issuer.dropLast()) : issuer }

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

  package init(_ name: Name, email: String?, isEmailVerified: Bool?, fullName: String?, proved: Timestamp?) {
    self.proved = proved?.milliseconds
    (self.name, self.email, self.fullName) = (name, email, fullName)
    (self.isEmailVerified, isEmailDoubted) = (isEmailVerified == true, isEmailVerified == false)
  }
}

// Which account a provider's identity leads to.
extension Accounts {
  package func disconnect(provider: String, by requester: Requester) throws -> User {
    try store.write(for: requester) { records in
      var account = try signedIn(records).account
      guard account.user.providers.contains(provider) else {
        throw Problem(.notFound, "That provider is not connected.")
      }
      let getsLinks = account.user.verified && providersInPlaceOfLinks(for: account).isEmpty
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

  /// `joining` is the session whose account the identity is being added to.
  func admit(_ identity: Identity, joining session: String?, _ records: Records) throws -> Grant {
    let (provider, mailbox) = (identity.name.provider, identity.email.flatMap { try? Mailbox(new: $0) })
    let known = try records.account(by: .identity(identity.name))
    let joined = try session.map { try self.account(inSession: $0, records) }
    let holder = try mailbox.flatMap { try records.account(by: .email($0)) }
    if let known, let joined, known.id != joined.account.id {
      let problem = Problem(.conflict, "That \(provider) account already signs in to another account here.")
      throw try records.refusing(
        problem, as: .providerRejected, joined.account.id, "\(provider): linked to another account")
    }
    let found = try joined?.account ?? known ?? entering(holder, byEmailOf: identity, records)
    var account = found ?? Account(user: User(id: newID(), email: nil, name: ""))
    try requireUnlocked(account, for: provider, records)
    let takesEmail = known == nil && account.user.email == nil && mailbox != nil
    if takesEmail, let holder {
      throw try records.refusing(
        .emailTaken, as: .providerRejected, holder.id, "\(provider): the email is taken")
    }
    if found == nil || account.user.guest || takesEmail {
      try admit(mailbox, isProved: identity.isEmailVerified, records)
    }
    if takesEmail {
      (account.user.email, account.user.verified) = (mailbox?.text, identity.isEmailVerified)
      account.credentials.isEmailTyped = identity.isEmailDoubted
    } else if identity.isEmailVerified, holder?.id == account.id {
      // From the account's own session or identity, this is as good as its verification link.
      if joined == nil, known == nil { try proveEmail(of: &account, by: provider, records) }
      account.user.verified = true
    }
    if joined == nil { try requireOneStep(account, by: provider, records) }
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
    if isNew, let found { try notify(found, .providerAdded, records) }
    if takesEmail, !account.user.verified { try mailVerification(to: account, records) }
    let proved = max(
      Timestamp(milliseconds: identity.proved ?? 0), joined?.proved ?? Timestamp(milliseconds: 0))
    return try startSession(account, by: provider, proved: proved, records)
  }

  /// Only an email that the provider has verified leads to the account that holds it. Nor does that, if the
  /// account has known someone else at this provider: the address has been given to another person.
  private func entering(_ holder: Account?, byEmailOf identity: Identity, _ records: Records) throws
    -> Account?
  {
    guard let holder, identity.isEmailVerified else { return nil }
    guard holder.knowsAnother(than: identity.name) else { return holder }
    let provider = identity.name.provider
    let problem = Problem(
      .conflict,
      "\(Problem.emailTaken), for another \(provider) account. If it is yours, sign in another way and connect "
        + "this one there. If not, please contact the operator of this service.")
    throw try records.refusing(problem, as: .providerRejected, holder.id, "\(provider): a second subject")
  }

  private func account(inSession id: String, _ records: Records) throws -> (
    account: Account, proved: Timestamp
  ) {
    guard let session = try records.session(id), let account = try records.account(session.account) else {
      throw Problem.signInRequired
    }
    try requireLive(session, at: records.now)
    return (account, session.proved)
  }
}
