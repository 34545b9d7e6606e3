import AuthCore
import Posix
import Sodium
import TextFormats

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
  let fullName: String?

  package init(_ name: Name, email: String?, isEmailVerified: Bool, fullName: String?) {
    (self.name, self.email, self.isEmailVerified, self.fullName) = (name, email, isEmailVerified, fullName)
  }
}

/// A visit to a provider, from when the user leaves until they are back.
package struct ProviderVisit: Codable, Sendable {
  /// Who alone can finish it.
  package enum Traveller: Codable, Sendable {
    /// The browser that has the state in a cookie. It then goes on to the page `next`.
    case browser(next: String)
    /// The app that listens at `redirect`, and knows what `challenge` is the hash of (RFC 8252).
    case app(redirect: String, challenge: String)
  }

  package let provider: String
  package let traveller: Traveller
  package let nonce: String
  package let verifier: String
  /// The session whose account the provider is being added to.
  fileprivate let session: String?
}

/// What an app trades for a session.
private struct Arrival: Codable {
  let identity: Identity
  let session: String?
  let challenge: String
}

// Signing in through a provider. Speaking to it is the door's work.
extension Accounts {

  /// A caller with a token is adding the provider to their account. The `state` finds the visit again.
  package func beginVisit(to provider: String, _ traveller: ProviderVisit.Traveller, by caller: Caller) throws
    -> (visit: ProviderVisit, state: String)
  {
    try store.write(for: caller, durable: false) { records in
      let session = try caller.token == nil ? nil : signedIn(records, recently: true).session.id
      let visit = ProviderVisit(
        provider: provider, traveller: traveller, nonce: randomText(), verifier: randomText(),
        session: session)
      return (visit, try records.issue(visit, as: "visit", for: 600))
    }
  }

  /// A state works once, at its own provider's callback, and in the browser that set out.
  package func endVisit(to provider: String, state: String, cookie: String?, by caller: Caller) throws
    -> ProviderVisit
  {
    try store.write(for: caller) { records in
      let visit: ProviderVisit? = try records.ticket(state, as: "visit", spending: true)
      var isOwn = true
      if case .browser = visit?.traveller {
        isOwn = secretsMatch(Array(state.utf8), Array((cookie ?? "").utf8))
      }
      guard let visit, visit.provider == provider, isOwn else {
        throw try records.refusing(
          .staleVisit, as: .providerRejected, nil, "\(provider): an unknown, spent or foreign state")
      }
      return visit
    }
  }

  /// Audits a visit that came to nothing: the user's choice, or an answer that did not hold.
  package func abandon(_ visit: ProviderVisit, cancelled: Bool, because reason: String, by caller: Caller)
    throws
  {
    try store.write(for: caller) { records in
      let account = try visit.session.flatMap(records.session)?.account
      try records.audit(
        cancelled ? .providerCancelled : .providerRejected, account, "\(visit.provider): \(reason)")
    }
  }

  /// For a browser's visit.
  package func signIn(_ identity: Identity, after visit: ProviderVisit, by caller: Caller) throws -> Grant {
    defer { mailQueued.signal() }
    return try store.write(for: caller) { try admit(identity, joining: visit.session, $0) }
  }

  /// For an app's visit. Nothing happens to any account until the app comes with this code, so a visit that
  /// a stranger began and talked someone into finishing gets the stranger nothing.
  package func code(for identity: Identity, after visit: ProviderVisit, challenge: String, by caller: Caller)
    throws -> String
  {
    try store.write(for: caller) {
      try $0.issue(
        Arrival(identity: identity, session: visit.session, challenge: challenge), as: "arrival", for: 60)
    }
  }

  package func signIn(code: String, verifier: String, by caller: Caller) throws -> Grant {
    defer { mailQueued.signal() }
    return try store.write(for: caller) { records in
      guard let arrival: Arrival = try records.ticket(code, as: "arrival", spending: true),
        arrival.challenge == pkceChallenge(of: verifier)
      else {
        throw try records.refusing(
          .staleVisit, as: .providerRejected, nil, "an unknown code, or the wrong verifier")
      }
      return try admit(arrival.identity, joining: arrival.session, records)
    }
  }

  package func disconnect(provider: String, by caller: Caller) throws -> User {
    try store.write(for: caller) { records in
      var account = try signedIn(records).account
      guard account.user.providers.contains(provider) else {
        throw Problem(.notFound, "That provider is not connected.")
      }
      guard account.user.hasPassword || account.user.verified || account.user.providers.count > 1 else {
        throw Problem(.conflict, "Verify an email or set a password first, so that you can still sign in.")
      }
      account.credentials.identities.removeAll { $0.provider == provider }
      try records.save(&account)
      try records.endSessions(of: account.id) {
        $0.method == provider && caller.token?.hasPrefix($0.id) != true
      }
      try records.audit(.providerUnlinked, account.id, provider)
      return account.user
    }
  }

  private func admit(_ identity: Identity, joining session: String?, _ records: Records) throws -> Grant {
    let (provider, mailbox) = (identity.name.provider, identity.email.flatMap(Mailbox.init))
    let known = try records.account(by: .identity(identity.name))
    let joined = try session.map { try self.account(inSession: $0, records) }
    let holder = try mailbox.flatMap { try records.account(by: .email($0)) }
    if let known, let joined, known.id != joined.id {
      let problem = Problem(.conflict, "That \(provider) account already signs in to another account here.")
      throw try records.refusing(
        problem, as: .providerRejected, joined.id, "\(provider): linked to another account")
    }
    // Only an email that the provider has verified leads to the account that holds it.
    let found = joined ?? known ?? (identity.isEmailVerified ? holder : nil)
    var account = found ?? Account(user: User(id: newID(), email: nil, name: ""))
    try requireUnlocked(account, for: provider, records)
    let takesEmail = known == nil && account.user.email == nil && mailbox != nil
    if takesEmail {
      if let holder {
        throw try records.refusing(
          .emailTaken, as: .providerRejected, holder.id, "\(provider): the email is taken")
      }
      (account.user.email, account.user.verified) = (mailbox?.text, identity.isEmailVerified)
    } else if identity.isEmailVerified, holder?.id == account.id {
      // From the account's own session, this is as good as its verification link.
      if joined == nil {
        try proveEmail(of: &account, by: provider, records)
      } else {
        account.user.verified = true
      }
    }
    if joined == nil { try requireOneStep(account, by: provider, records) }
    // Apple sends the name only the first time.
    if account.user.guest || account.user.name.isEmpty, let name = identity.fullName,
      Registration.faults(inName: name).isEmpty
    {
      account.user.name = name.trimmed
    }
    let isNew = !account.credentials.identities.contains(identity.name)
    // One for each provider, so that what the account page shows is all there is.
    account.credentials.identities.removeAll { $0.issuer == identity.name.issuer }
    account.credentials.identities.append(identity.name)
    try found == nil ? records.create(&account) : records.save(&account)
    if isNew { try records.audit(found == nil ? .accountCreated : .providerLinked, account.id, provider) }
    if takesEmail, !account.user.verified { try mailVerification(to: account, records) }
    return try startSession(account, by: provider, records)
  }

  private func account(inSession id: String, _ records: Records) throws -> Account {
    guard let session = try records.session(id), let account = try records.account(session.account) else {
      throw Problem.signInRequired
    }
    try requireLive(session, at: records.now)
    return account
  }
}

extension Problem {
  fileprivate static let staleVisit = Problem(
    .invalidLink,
    "This sign-in has expired, was already used, or began in another browser. Please start again.")
}
