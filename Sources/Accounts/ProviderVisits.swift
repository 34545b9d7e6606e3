import AuthCore
import Posix
import Sodium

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

// Leaving for a provider and coming back. Speaking to it is the door's work.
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
}

extension Problem {
  fileprivate static let staleVisit = Problem(
    .invalidLink,
    "This sign-in has expired, was already used, or began in another browser. Please start again.")
}
