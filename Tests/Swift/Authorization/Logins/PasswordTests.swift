import BiodEventLoop
import BiodProtocol
import Testing

@testable import BiodAuthorization

@Suite(OnLoop()) struct PasswordTests {
  let machine: TestMachine
  let alice: TestUser

  @Loop init() async throws {
    machine = try await TestMachine()
    alice = machine.users.alice
  }

  @Test @Loop func aKeptPasswordGoesOnlyToALoginServiceThatRootRuns() async throws {
    #expect(try await handed() == nil)
    try await choose(.finger)
    #expect(try await handed() == TestMachine.password)
    #expect(try await handed(to: "sudo") == nil)
    #expect(try await handed(runBy: alice.name) == nil)
    #expect(try alice.count(of: "keyring_opened") == 1)
  }

  @Test @Loop func unlockingAScreenWithALoginServiceGetsNoPassword() async throws {
    try await choose(.finger)
    let logind = try await TestLogind(on: machine)
    let session = try await logind.addSession(of: alice)
    #expect(try await handed(after: .rightPassword) == TestMachine.password)
    try await logind.update(session, isLocked: true)
    #expect(try await handed(after: .rightPassword) == nil)
  }

  @Test @Loop func evenRootNeedsTheRightPasswordToHaveItKept() async throws {
    #expect(await kind { try await choose(.finger, giving: nil) } == .passwordRequired)
    #expect(await kind { try await choose(.finger, giving: "guess") } == .wrongPassword)
    #expect(try await alice.status().keyring == .off)
  }

  @Test @Loop func anotherChoiceDropsThePasswordAndTakesNone() async throws {
    try await choose(.finger)
    try await choose(.off, giving: nil)
    #expect(try await handed() == nil)
  }

  @Test @Loop func withTheChoicePasswordOnlyTheFirstLoginTakesIt() async throws {
    try await choose(.password, giving: nil)
    #expect(await kind { try await handed() } == .passwordOnly)
    try await TestLogind(on: machine).addSession(of: alice)
    #expect(try await handed() == nil)
  }

  @Test @Loop func theKeptPasswordIsRenewedOnlyByRootAndOnlyToARightOne() async throws {
    try await choose(.finger)
    try await tell(TestMachine.newPassword, as: alice.caller)
    #expect(await kind { try await tell("guess", as: machine.root) } == .wrongPassword)
    #expect(try await handed() == TestMachine.password)
    machine.clock.advance(seconds: 60)
    try await tell(TestMachine.newPassword, as: machine.root)
    #expect(try await handed() == TestMachine.newPassword)
  }

  @Test @Loop func aPasswordFromPAMIsCheckedOnlyToEndALockout() async throws {
    try await tell("guess", as: machine.root)
    #expect(try alice.count(of: "invalid_password") == 0)
    try await alice.lockOut()
    #expect(await kind { try await tell("guess", as: machine.root) } == .wrongPassword)
    #expect(try await alice.status().lockedOut)
    machine.clock.advance(seconds: 60)
    try await tell(TestMachine.password, as: machine.root)
    let status = try await alice.status()
    #expect(!status.lockedOut && status.keyring == .off)
  }

  @Loop private func choose(_ opening: KeyringOpening, giving password: String? = TestMachine.password)
    async throws
  {
    let call = SetKeyring(user: alice.name, opening: opening, password: password)
    _ = try await machine.authority.passwords.setKeyring(call, for: machine.root)
  }

  @Loop private func tell(_ password: String, as caller: Caller) async throws {
    try await machine.authority.passwords.checkAccepted(
      password: password, of: alice.name, for: caller, waiting: true)
  }

  /// What a login hands on for the keyring.
  @Loop private func handed(
    to service: String = "login", runBy user: String = "root", after proof: Proof = .fingerAtOwnPrompt
  ) async throws -> String? {
    try await alice.touching(as: machine.caller("root", over: .pam(service: service), runBy: user)) {
      try await machine.authority.logins.logIn(alice.name, by: proof, for: $0).keyringPassword
    }
  }
}
