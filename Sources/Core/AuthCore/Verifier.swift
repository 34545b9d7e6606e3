import BiodPosix
import BiodSodium
@_exported import BiodStatements

/// Says that a statement passed `Verifier.verify`. Nothing else can make one.
package struct Verdict: Sendable {
  package let subject: String
  package let method: AuthMethod

  fileprivate init(subject: String, method: AuthMethod) {
    self.subject = subject
    self.method = method
  }
}

/// Where challenges wait for their answers.
package protocol ChallengeBook {
  func add(_ nonce: String, for subject: String, until expiry: Timestamp, now: Timestamp) throws

  /// Removes a challenge and returns its expiry, if it is this subject's.
  func take(_ nonce: String, of subject: String) throws -> Timestamp?
}

/// For a verifier that is the only one, and whose challenges need not outlive it.
package final class ChallengesInMemory: ChallengeBook {
  private var open: [String: (subject: Name, expiry: Timestamp)] = [:]
  private var sweepAt = 64

  package init() {}

  package func add(_ nonce: String, for subject: String, until expiry: Timestamp, now: Timestamp) {
    if open.count >= sweepAt {
      open = open.filter { now < $0.value.expiry }
      sweepAt = max(64, open.count * 2)
    }
    open[nonce] = (Name(subject), expiry)
  }

  package func take(_ nonce: String, of subject: String) -> Timestamp? {
    open[nonce]?.subject == Name(subject) ? open.removeValue(forKey: nonce)?.expiry : nil
  }
}

/// Issues challenges for one audience. Each works once, for one subject, within two minutes.
package struct Verifier {
  private let audience: String
  private let book: any ChallengeBook
  private let clock: () -> Timestamp

  package init(
    audience: String, book: any ChallengeBook = ChallengesInMemory(), clock: @escaping () -> Timestamp
  ) {
    self.audience = audience
    self.book = book
    self.clock = clock
  }

  package func issue(to subject: String) throws -> Challenge {
    let now = clock()
    let nonce = randomText()
    try book.add(nonce, for: subject, until: now.adding(seconds: Statement.lifetime), now: now)
    return Challenge(audience: audience, nonce: nonce)
  }

  /// A statement that is not accepted throws a `Statement.Flaw`. The challenge is the proof that it is fresh,
  /// so the signer's clock does not matter.
  package func verify(_ compact: String, from subject: String, key: PublicKey) throws -> Verdict {
    let now = clock()
    let statement = try Statement(verifying: compact, with: key, audience: audience)
    guard let expiry = try book.take(statement.nonce, of: subject) else {
      throw Statement.Flaw.unknownChallenge
    }
    guard now < expiry else { throw Statement.Flaw.expired }
    return Verdict(subject: subject, method: statement.amr[0])
  }
}
