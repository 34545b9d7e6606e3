import BiodEventLoop
import BiodProtocol
import Testing

@testable import BiodAuthorization

@Suite(OnLoop()) struct PasscodeTests {
  let machine: TestMachine
  let alice: TestUser

  @Loop init() async throws {
    machine = try await TestMachine()
    alice = machine.users.alice
  }

  @Test @Loop func aWeakPasscodeIsNotSet() async throws {
    for weak in ["123456", "654321", "567890", "777777", "12345", "27182a"] {
      #expect(await kind { try await alice.setPasscode(weak) } == .weakPasscode, "\(weak)")
    }
    #expect(try await !alice.status().passcode)
  }

  @Test @Loop func onlyTheLatestPasscodeLogsInAndNoneOnceItIsRemoved() async throws {
    try await alice.setPasscode()
    try await alice.setPasscode("314159")
    #expect(await kind { try await alice.logIn(by: .rightPasscode) } == .wrongPasscode)
    try await alice.logIn(by: .passcode("314159"))
    try await alice.setPasscode(nil)
    #expect(await kind { try await alice.logIn(by: .passcode("314159")) } == .notEnrolled)
    #expect(await kind { try await alice.setPasscode(nil) } == .notFound)
  }

  @Test @Loop func aPasscodeAloneLogsInAUserWhoNeverHadAFinger() async throws {
    let newcomer = TestUser("sys", touching: "none", on: machine)
    try await newcomer.setPasscode()
    #expect(try await machine.startLogin(newcomer.name, by: .rightPasscode).result().method == "passcode")
  }

  @Test @Loop func afterFiveWrongPasscodesEvenTheRightOneWaitsFifteenMinutes() async throws {
    try await alice.setPasscode()
    let guesses = (0..<7).map { machine.startLogin(alice.name, by: .passcode("99900\($0)")) }
    for guess in guesses { #expect(await guess.refusal() != nil) }
    #expect(try alice.count(of: "invalid_passcode") == 5)
    machine.clock.advance(seconds: 899)
    #expect(await kind { try await alice.logIn(by: .rightPasscode) } == .lockedOut)
    machine.clock.advance(seconds: 1)
    try await alice.logIn(by: .rightPasscode)
  }
}
