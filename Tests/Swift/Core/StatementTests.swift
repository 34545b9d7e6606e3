import BiodAuthCore
import BiodBase64
import BiodSodium
import Testing

struct StatementTests {
  let clock = TestClock()
  let key = SigningKey()
  let verifier: Verifier

  init() { verifier = Verifier(audience: "here", clock: clock.read) }

  func answer(_ challenge: Challenge) throws -> String {
    try Statement(answering: challenge, by: .finger, at: clock.now).signed(with: key)
  }

  func verify(_ statement: String, from subject: String = "alice") throws -> AuthMethod {
    try verifier.verify(statement, from: subject, key: key.publicKey).method
  }

  @Test func aChallengeWorksOnce() throws {
    let statement = try answer(verifier.issue(to: "alice"))
    #expect(try verify(statement) == .finger)
    #expect(throws: Statement.Flaw.unknownChallenge) { try verify(statement) }
  }

  @Test func aChallengeIsForOneSubjectAndAnotherCannotSpendIt() throws {
    let statement = try answer(verifier.issue(to: "alice"))
    #expect(throws: Statement.Flaw.unknownChallenge) { try verify(statement, from: "bob") }
    #expect(try verify(statement) == .finger)
  }

  @Test func aChallengeLastsTwoMinutesHoweverFreshTheStatement() throws {
    let challenges = try [verifier.issue(to: "alice"), verifier.issue(to: "alice")]
    clock.advance(seconds: 119)
    #expect(try verify(answer(challenges[0])) == .finger)
    clock.advance(seconds: 1)
    #expect(throws: Statement.Flaw.expired) { try verify(answer(challenges[1])) }
  }

  @Test(arguments: [-120, 61]) func aStatementFromAnotherTimeIsRefusedUnlessItsChallengeIsKnownToBeFresh(
    offset: Int64
  ) throws {
    let made = clock.now.adding(seconds: offset)
    let statement = try Statement(answering: verifier.issue(to: "alice"), by: .finger, at: made).signed(
      with: key)
    #expect(throws: Statement.Flaw.expired) {
      try Statement(verifying: statement, with: key.publicKey, audience: "here", at: clock.now)
    }
    #expect(try verify(statement) == .finger)
  }

  @Test func aStatementForAnotherAudienceOrByAnotherKeyIsRefused() throws {
    let challenge = try verifier.issue(to: "alice")
    #expect(throws: Statement.Flaw.wrongAudience) {
      try verify(answer(Challenge(audience: "there", nonce: challenge.nonce)))
    }
    let forged = try Statement(answering: challenge, by: .finger, at: clock.now).signed(with: SigningKey())
    #expect(throws: Statement.Flaw.badSignature) { try verify(forged) }
  }

  @Test func anUnsignedStatementIsRefused() throws {
    let claims = try answer(verifier.issue(to: "alice")).split(separator: ".")[1]
    let header = Base64.url.encode(Array(#"{"alg":"none"}"#.utf8))
    #expect(throws: Statement.Flaw.badSignature) { try verify("\(header).\(claims).") }
  }

  @Test func noChangeToAnyByteGoesUnnoticed() throws {
    var dice = Dice(seed: 1)
    let statement = try answer(verifier.issue(to: "alice"))
    for index in 0..<statement.utf8.count {
      var bytes = Array(statement.utf8)
      bytes[index] ^= UInt8(1 + dice.number(below: 255))
      #expect(throws: Statement.Flaw.self) { try verify(String(decoding: bytes, as: UTF8.self)) }
    }
    #expect(try verify(statement) == .finger)
  }

  @Test func anyAudienceAndNonceComeBackAsTheyWere() throws {
    var dice = Dice(seed: 2)
    for _ in 0..<200 {
      let challenge = Challenge(audience: dice.text(upTo: 60), nonce: dice.text(upTo: 60))
      let statement = try Statement(
        verifying: answer(challenge), with: key.publicKey, audience: challenge.audience, at: clock.now)
      #expect(Array(statement.nonce.utf8) == Array(challenge.nonce.utf8))
    }
  }

  /// The example of RFC 8037, appendix A.
  @Test func theThumbprintIsTheStandardOne() throws {
    let bytes = try #require(Base64.url.decode("11qYAYKxCrfVS_7TyWQHOg7hcvPapiMlrwIaaPcHURo"))
    #expect(PublicKey(bytes: bytes)?.thumbprint == "kPrK_qmxVWaYVA9wwBF6Iuo3vVzz7TxHCTwXBygrS4k")
  }
}
