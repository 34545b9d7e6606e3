import AuthCore
import Sodium

/// A visit to a provider, from when the user leaves until they are back.
package struct ProviderVisit: Codable, Sendable {
  /// Who gets the session.
  package enum Traveller: Codable, Sendable {
    /// The browser itself, which then goes on to the page `next`. It is `again` if it is signed in already.
    case browser(next: String, again: Bool?)
    /// The app that listens at `redirect`, and knows what `challenge` is the hash of (RFC 8252).
    case app(redirect: String, challenge: String)
  }

  package let provider: String
  package let traveller: Traveller
  package let nonce: String
  package let verifier: String
  /// The session whose account the provider is being added to.
  fileprivate let session: String?

  /// Whether the provider must ask the person afresh. A browser signs in again to make a change that takes a
  /// recent sign-in. An app goes on to offer its device, and any program on the machine could pose as one
  /// (RFC 8252, section 8.6).
  package var needsFreshProof: Bool {
    if case .browser(_, let again) = traveller { again == true } else { true }
  }
}

/// What an app trades for a session.
private struct Arrival: Codable {
  let identity: Identity
  let session: String?
  let challenge: String
}

// Leaving for a provider and coming back. Speaking to it is the door's work.
extension Accounts {
  private static let visitSeconds: Int64 = 600

  /// A caller with a token is adding the provider to their account. The `state` finds the visit again.
  package func beginVisit(to provider: String, _ traveller: ProviderVisit.Traveller, by caller: Caller) throws
    -> (visit: ProviderVisit, state: String)
  {
    try store.write(for: caller, durable: false) { records in
      let visit = try newVisit(to: provider, traveller, records)
      return (visit, try records.issue(visit, as: "visit", for: Self.visitSeconds))
    }
  }

  /// An app gets only a ticket, with which a browser begins the visit. So it cannot change what the provider
  /// is asked, and have the user's browser finish that.
  package func bookVisit(to provider: String, _ traveller: ProviderVisit.Traveller, by caller: Caller) throws
    -> String
  {
    try store.write(for: caller, durable: false) {
      try $0.issue(newVisit(to: provider, traveller, $0), as: "booking", for: Self.visitSeconds)
    }
  }

  package func beginVisit(to provider: String, booked ticket: String, by caller: Caller) throws
    -> (visit: ProviderVisit, state: String)
  {
    try store.write(for: caller) { records in
      guard let visit: ProviderVisit = try records.ticket(ticket, as: "booking", spending: true),
        visit.provider == provider
      else {
        throw try records.refusing(
          .staleVisit, as: .providerRejected, nil, "\(provider): an unknown or spent ticket")
      }
      return (visit, try records.issue(visit, as: "visit", for: Self.visitSeconds))
    }
  }

  /// A state works once, at its own provider's callback, and in the browser that set out.
  package func endVisit(to provider: String, state: String, cookie: String?, by caller: Caller) throws
    -> ProviderVisit
  {
    try store.write(for: caller) { records in
      let visit: ProviderVisit? = try records.ticket(state, as: "visit", spending: true)
      var isOwn = secretsMatch(Array(state.utf8), Array((cookie ?? "").utf8))
      // What an app's visit has to fear is another program on its machine, which can set any cookie of loopback.
      if case .app = visit?.traveller, Origin.isLoopback(policy.origins[0].host) { isOwn = true }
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

  private func newVisit(to provider: String, _ traveller: ProviderVisit.Traveller, _ records: Records) throws
    -> ProviderVisit
  {
    let session = try records.caller.token == nil ? nil : signedIn(records, recently: true).session.id
    return ProviderVisit(
      provider: provider, traveller: traveller, nonce: randomText(), verifier: randomText(), session: session)
  }
}

extension Problem {
  fileprivate static let staleVisit = Problem(
    .invalidLink,
    "This sign-in has expired, was already used, or began in another browser. Please start again.")
}
