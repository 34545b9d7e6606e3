import BiodEventLoop
import BiodProtocol
import Testing

@testable import BiodAuthorization

@Suite(OnLoop()) struct LoginTests {
  let machine: TestMachine
  let alice: TestUser
  let bob: TestUser

  @Loop init() async throws {
    machine = try await TestMachine()
    (alice, bob) = machine.users
  }

  @Test @Loop func theMethodsOnOfferFollowWhatIsEnrolledAndLocked() async throws {
    var offered = try await methods()
    #expect(offered.finger && !offered.passcode && !offered.isLockedOut)
    try await alice.setPasscode()
    try await alice.lockOut()
    offered = try await methods()
    #expect(!offered.finger && offered.passcode && offered.areFingersLocked && offered.isLockedOut)
  }

  @Test @Loop func aRightFingerStartsTheCountOfWrongOnesAgain() async throws {
    for _ in 0..<2 {
      for _ in 0..<4 {
        #expect(
          try await machine.refusal(of: machine.startLogin(alice.name), touching: "stranger") == .wrongFinger)
      }
      try await alice.logIn()
    }
  }

  @Test @Loop func onlyARightPasscodeOrPasswordUnlocksAndThatIsNoLogin() async throws {
    try await alice.setPasscode()
    try await alice.lockOut()
    #expect(await kind { try await unlock(by: .finger) } == .invalidInput)
    #expect(await kind { try await unlock(by: .passcode("999000")) } == .wrongPasscode)
    #expect(try await methods().areFingersLocked)
    try await unlock(by: .rightPasscode)
    #expect(try await methods().finger)
    #expect(try alice.count(of: "unlocked") == 1 && alice.count(of: "login_succeeded") == 0)
  }

  @Test @Loop func aUserWithNothingEnrolledIsUnknownAndNotLoggedInByPassword() async throws {
    let logins = machine.authority.logins
    #expect(logins.knows(user: bob.name) && !logins.knows(user: "root"))
    #expect(
      await kind { try await logins.logIn("root", by: .rightPassword, for: machine.root) } == .notEnrolled)
  }

  @Test @Loop func aFingerCountsOnlyIfItsSessionIsStillInFrontAtTheTouch() async throws {
    let logind = try await TestLogind(on: machine)
    let session = try await logind.addSession(of: alice)
    logind.callersSession = session
    // Only a lock screen that root runs goes on listening after a switch of user.
    let locker = machine.start(machine.caller("root", over: .pam(service: "swaylock"))) {
      try await machine.authority.logins.logIn(alice.name, by: .fingerAtOwnPrompt, for: $0)
    }
    try await locker.next(.touch)
    logind.callersSession = nil
    try await logind.update(session, isActive: false)
    #expect(await machine.startLogin(alice.name).refusal() == .passwordOnly)
    try await machine.touch("alice")
    #expect(await locker.refusal() == .passwordOnly)
  }

  @Loop private func methods() async throws -> LoginMethods {
    try await machine.authority.logins.loginMethods(of: alice.name, for: alice.caller)
  }

  @Loop private func unlock(by proof: Proof) async throws {
    _ = try await machine.authority.logins.unlock(Unlock(user: nil, proof: proof), for: alice.caller)
  }
}
