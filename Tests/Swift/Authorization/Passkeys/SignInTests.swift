import BiodCBOR
import BiodCTAP
import BiodEventLoop
import BiodProtocol
import Testing

@testable import BiodAuthorization

@Suite(OnLoop()) struct SignInTests {
  let machine: TestMachine
  let alice: TestUser
  let older: Passkey
  let newer: Passkey

  @Loop init() async throws {
    let machine = try await TestMachine()
    let alice = machine.users.alice
    (older, newer) = (try await alice.makePasskey(for: "older"), try await alice.makePasskey(for: "newer"))
    (self.machine, self.alice) = (machine, alice)
  }

  @Test @Loop func oneTouchSignsOnceForEachAccountNewestFirst() async throws {
    let signIn = try #require(try await alice.signIn(GetAssertion()))
    #expect(signIn.count == 2 && !signIn.wasChosen)
    #expect(alice.takeShown().map(\.accounts) == [["newer", "older"]])
    for passkey in [newer, older] { #expect(try signIn.signForNextAccount().isSigned(by: passkey)) }
    #expect(try await status { try signIn.signForNextAccount() } == .notAllowed)
  }

  @Test @Loop func anAccountThatThePersonChoseIsTheOnlyOneSignedFor() async throws {
    alice.choice = 1
    for grant in [nil, try await alice.grant(.signIn)] {
      let signIn = try #require(try await alice.signIn(GetAssertion(), with: grant))
      #expect(signIn.count == 1 && signIn.wasChosen)
      #expect(try signIn.signForNextAccount().isSigned(by: older))
    }
  }

  @Test @Loop func aTouchChoosesTheOnlyAccountAndAProbeDoesNot() async throws {
    try await alice.makePasskey(at: "example.net")
    #expect(try await alice.signIn(GetAssertion(at: "example.net"))?.wasChosen == true)
    #expect(
      try await alice.signIn(GetAssertion(at: "example.net", options: ["up": false]))?.wasChosen == false)
  }

  @Test @Loop func aClientThatNamedThePasskeysGetsOneAndHearsOfNoChoice() async throws {
    #expect(try await alice.signIn(GetAssertion(naming: [older, newer]))?.count == 1)
    #expect(try await alice.signIn(GetAssertion(naming: [older, newer], options: ["up": false]))?.count == 1)
    #expect(try await alice.signIn(GetAssertion(naming: [older]))?.wasChosen == false)
  }

  @Test @Loop func aClientHasThirtySecondsFromOneAccountToTheNext() async throws {
    for (wait, expected) in [(29, nil), (30, .notAllowed)] as [(Int64, CTAPError?)] {
      let signIn = try #require(try await alice.signIn(GetAssertion()))
      machine.clock.advance(seconds: 29)
      _ = try signIn.signForNextAccount()
      machine.clock.advance(seconds: wait)
      #expect(try await status { try signIn.signForNextAccount() } == expected)
    }
  }

  @Test @Loop func aPasskeyThatWasDeletedAfterTheTouchDoesNotSign() async throws {
    let signIn = try #require(try await alice.signIn(GetAssertion()))
    let call = DeletePasskey(user: nil, proof: .rightPassword, id: newer.name)
    _ = try await machine.authority.passkeyManagement.deletePasskey(call, for: alice.caller)
    #expect(try await status { try signIn.signForNextAccount() } == .noCredentials)
  }

  @Test @Loop func onlyAnAccountThatIsShownCanBeChosen() async throws {
    alice.beforeTouch = { [alice] in
      let id = try await alice.waitingRequest().id
      for account in [-1, 2] {
        let call = ChooseAccount(user: nil, id: id, account: account)
        #expect(
          await kind { try await alice.authority.answers.chooseAccount(call, for: alice.caller) }
            == .invalidInput)
      }
    }
    #expect(try await alice.signIn(GetAssertion())?.count == 2)
  }
}
