import BiodAuthCore
import BiodSodium

/// A sign-in through a provider, from the redirect to the provider until its answer.
package struct ProviderSignIn: Codable, Sendable {
  /// Who gets the session.
  package enum Recipient: Codable, Sendable {
    /// The browser itself, which then goes on to the page `next`. It is `again` if it is signed in already.
    case browser(next: String, again: Bool?)
    /// The app that listens at `redirect`, and knows what `challenge` is the hash of (RFC 8252).
    case app(redirect: String, challenge: String)
  }

  /// These are stored.
  private enum CodingKeys: String, CodingKey {
    case provider, nonce, verifier, session
    case recipient = "traveller"
  }

  package let provider: String
  package let recipient: Recipient
  package let nonce: String
  package let verifier: String
  /// The session whose account the provider is being added to.
  fileprivate let session: String?

  /// Whether the provider must ask the person afresh. A browser signs in again to make a change that takes a
  /// recent sign-in. An app goes on to offer its device, and any program on the machine could pose as one
  /// (RFC 8252, section 8.6).
  package var needsFreshProof: Bool {
    if case .browser(_, let again) = recipient { again == true } else { true }
  }
}

/// What an app trades for a session.
private struct PendingGrant: Codable {
  let identity: Identity
  let session: String?
  let challenge: String
}

/// The start and the end of a sign-in through a provider. `Web/Providers` talks to the provider.
package struct ProviderSignIns: Sendable {
  private static let signInSeconds: Int64 = 600

  let store: AccountStore
  let access: SessionAccess
  let identities: Identities
  let origins: [Origin]

  /// An app gets only a ticket, with which a browser begins the sign-in. So it cannot change what the provider
  /// is asked, and have the user's browser finish that.
  package func prepare(with provider: String, _ recipient: ProviderSignIn.Recipient, by requester: Requester)
    throws -> String
  {
    try store.write(for: requester, durable: false) {
      try $0.issue(newSignIn(with: provider, recipient, $0), as: "booking", for: Self.signInSeconds)
    }
  }

  /// An app's `ticket` takes the place of `recipient`. The `state` finds the sign-in again.
  package func begin(
    with provider: String, _ recipient: ProviderSignIn.Recipient, ticket: String, by requester: Requester
  ) throws -> (attempt: ProviderSignIn, state: String) {
    try store.write(for: requester, durable: !ticket.isEmpty) { records in
      let attempt: ProviderSignIn? =
        try ticket.isEmpty
        ? newSignIn(with: provider, recipient, records)
        : records.ticket(ticket, as: "booking", spending: true)
      guard let attempt, attempt.provider == provider else {
        throw try records.refusing(
          .staleSignIn, as: .providerRejected, nil, "\(provider): an unknown or spent ticket")
      }
      return (attempt, try records.issue(attempt, as: "visit", for: Self.signInSeconds))
    }
  }

  /// A state works once, at its own provider's callback, and in the browser that set out.
  package func end(with provider: String, state: String, cookie: String?, by requester: Requester) throws
    -> ProviderSignIn
  {
    try store.write(for: requester) { records in
      let attempt: ProviderSignIn? = try records.ticket(state, as: "visit", spending: true)
      var isOwn = secretsMatch(Array(state.utf8), Array((cookie ?? "").utf8))
      // What an app's sign-in has to fear is another program on its machine, which can set any cookie of loopback.
      if case .app = attempt?.recipient, Origin.isLoopback(origins[0].host) { isOwn = true }
      guard let attempt, attempt.provider == provider, isOwn else {
        throw try records.refusing(
          .staleSignIn, as: .providerRejected, nil, "\(provider): an unknown, spent or foreign state")
      }
      return attempt
    }
  }

  /// Audits a sign-in that came to nothing: the user's choice, or an answer that did not hold.
  package func abandon(
    _ attempt: ProviderSignIn, cancelled: Bool, because reason: String, by requester: Requester
  ) throws {
    try store.write(for: requester) { records in
      let account = try attempt.session.flatMap(records.session)?.account
      try records.audit(
        cancelled ? .providerCancelled : .providerRejected, account, "\(attempt.provider): \(reason)")
    }
  }

  /// For a browser's sign-in.
  package func signIn(_ identity: Identity, after attempt: ProviderSignIn, by requester: Requester) throws
    -> Grant
  {
    try store.write(for: requester) {
      try identities.signIn(identity, joining: attempt.session, madeAccount: nil, $0)
    }
  }

  /// For an app's sign-in, and for a browser's that waits for an answer. Nothing happens to any account until the
  /// code comes back, so a sign-in that a stranger began and talked someone into finishing gets the stranger nothing.
  package func issueCode(
    for identity: Identity, after attempt: ProviderSignIn, challenge: String, by requester: Requester
  ) throws -> String {
    try store.write(for: requester) {
      try $0.issue(
        PendingGrant(identity: identity, session: attempt.session, challenge: challenge), as: "arrival",
        for: Self.signInSeconds)
    }
  }

  package func signIn(_ form: ProviderCode, by requester: Requester) throws -> Grant {
    try store.write(for: requester) { records in
      guard let pending: PendingGrant = try records.ticket(form.code, as: "arrival", spending: true),
        pending.challenge == pkceChallenge(of: form.verifier)
      else {
        throw try records.refusing(
          .staleSignIn, as: .providerRejected, nil, "an unknown code, or the wrong verifier")
      }
      return try identities.signIn(
        pending.identity, joining: pending.session, madeAccount: form.madeAccount, records)
    }
  }

  /// A requester with a token is adding the provider to their account.
  private func newSignIn(with provider: String, _ recipient: ProviderSignIn.Recipient, _ records: Records)
    throws -> ProviderSignIn
  {
    let session =
      try records.requester.token == nil ? nil : access.signedIn(records, recently: true).session.id
    return ProviderSignIn(
      provider: provider, recipient: recipient, nonce: randomText(), verifier: randomText(), session: session)
  }
}

extension Problem {
  fileprivate static let staleSignIn = Problem(
    .invalidLink,
    "This sign-in has expired, was already used, or began in another browser. Please start again.")
}
