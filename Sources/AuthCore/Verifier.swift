import Posix
import Sodium
@_exported import Statements

/// Proof that a statement passed `Verifier.verify`. Nothing else can make one.
package struct Verdict: Sendable {
  package let subject: String
  package let method: AuthMethod

  fileprivate init(subject: String, method: AuthMethod) {
    self.subject = subject
    self.method = method
  }
}

/// Issues challenges for one audience. Each works once, for one subject, within two minutes.
package final class Verifier {
  private let audience: String
  private let clock: () -> Timestamp
  private var open: [String: (subject: String, expiry: Timestamp)] = [:]
  private var sweepAt = 64

  package init(audience: String, clock: @escaping () -> Timestamp) {
    self.audience = audience
    self.clock = clock
  }

  package func issue(to subject: String) -> Challenge {
    let now = clock()
    if open.count >= sweepAt {
      open = open.filter { now < $0.value.expiry }
      sweepAt = max(64, open.count * 2)
    }
    let nonce = Base64.url.encode(randomBytes(32))
    open[nonce] = (subject, now.adding(seconds: Statement.lifetime))
    return Challenge(audience: audience, nonce: nonce)
  }

  package func verify(_ compact: String, from subject: String, key: PublicKey) throws(Statement.Flaw)
    -> Verdict
  {
    let now = clock()
    let statement = try Statement(verifying: compact, with: key, audience: audience, at: now)
    guard let challenge = open[statement.nonce], challenge.subject == subject else { throw .unknownChallenge }
    open[statement.nonce] = nil
    guard now < challenge.expiry else { throw .expired }
    return Verdict(subject: subject, method: statement.amr[0])
  }
}
