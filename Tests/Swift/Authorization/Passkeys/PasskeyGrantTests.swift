import BiodCBOR
import BiodCTAP
import BiodEventLoop
import BiodProtocol
import Testing

@testable import BiodAuthorization

@Suite(OnLoop()) struct PasskeyGrantTests {
  let machine: TestMachine
  let alice: TestUser
  let passkey: Passkey

  @Loop init() async throws {
    let machine = try await TestMachine()
    let alice = machine.users.alice
    passkey = try await alice.makePasskey()
    (self.machine, self.alice) = (machine, alice)
  }

  @Test @Loop func aGrantsTouchServesOneSignIn() async throws {
    let grant = try await alice.grant(.signIn)
    let signed = try await alice.assertion(GetAssertion(), with: grant)
    #expect(signed.isSigned(by: passkey) && signed.flags == [.present, .verified, .backupEligible])
    #expect(alice.takeShown().map(\.action) == ["sign in to example.org"])
    #expect(try await status { try await alice.signIn(GetAssertion(), with: grant) } == .invalidToken)
  }

  @Test @Loop func aGrantsTouchServesOneRegistrationAndAProbeBeforeItSpendsNothing() async throws {
    let grant = try await alice.grant([.register, .signIn])
    let probe = try await alice.assertion(GetAssertion(options: ["up": false, "uv": true]), with: grant)
    #expect(probe.flags == .backupEligible && !probe.isSigned(by: passkey))
    let call = try MakeCredential(isDiscoverable: false)
    #expect(try await alice.register(call, with: grant).flags.contains(.verified))
    #expect(alice.takeShown().map(\.action) == ["make a passkey for example.org"])
    #expect(try await status { try await alice.register(call, with: grant) } == .invalidToken)
  }

  @Test @Loop func aGrantIsForItsOwnSiteActionAndUser() async throws {
    try await alice.makePasskey(at: "example.net")
    let (grant, bob) = (try await alice.grant(.signIn), machine.users.bob)
    #expect(
      try await status { try await alice.signIn(GetAssertion(at: "example.net"), with: grant) }
        == .invalidToken)
    #expect(try await status { try await alice.register(MakeCredential(), with: grant) } == .invalidToken)
    #expect(try await status { try await bob.signIn(GetAssertion(), with: grant) } == .invalidToken)
    #expect(try await alice.assertion(GetAssertion(), with: grant).isSigned(by: passkey))
  }

  @Test @Loop func aTouchForNoSiteOrForARegistrationDoesNotSignIn() async throws {
    try await alice.signIn(GetAssertion(), with: alice.grant(.signIn, at: nil))
    #expect(alice.takeShown().map(\.action) == ["confirm that it is you", "sign in to example.org"])
    try await alice.signIn(GetAssertion(), with: alice.grant([.register, .signIn]))
    #expect(alice.takeShown().map(\.action) == ["make a passkey for example.org", "sign in to example.org"])
  }

  @Test @Loop func aTouchForTheListGivesNoOtherPermission() async throws {
    let grant = try await alice.grant([.register, .signIn, .manage])
    #expect(alice.takeShown().map(\.action) == ["list and delete your passkeys"])
    #expect(try await status { try await alice.signIn(GetAssertion(), with: grant) } == .invalidToken)
    #expect(try await status { try await alice.register(MakeCredential(), with: grant) } == .invalidToken)
  }

  @Test @Loop func aTouchForOneAccountDoesNotSignInAnother() async throws {
    try await alice.makePasskey(for: "newer")
    alice.choice = 0
    let signed = try await alice.assertion(GetAssertion(naming: [passkey]), with: alice.grant(.signIn))
    #expect(alice.takeShown().map(\.accounts) == [["newer", "alice"], ["alice"]])
    #expect(signed.isSigned(by: passkey))
  }

  @Test @Loop func noFingerIsAskedForASiteWithNoPasskey() async throws {
    #expect(try await status { try await alice.grant(.signIn, at: "example.net") } == .noCredentials)
    #expect(alice.takeShown().isEmpty)
  }

  @Test @Loop func theTouchCountsForTenSecondsAndTheGrantForThirty() async throws {
    let cases: [(wait: Int64, touches: Int, status: CTAPError?)] = [
      (9, 1, nil), (10, 2, nil), (29, 2, nil), (30, 1, .invalidToken),
    ]
    for (wait, touches, expected) in cases {
      let grant = try await alice.grant(.signIn)
      machine.clock.advance(seconds: wait)
      #expect(try await status { try await alice.signIn(GetAssertion(), with: grant) } == expected)
      #expect(alice.takeShown().count == touches, "after \(wait) s")
    }
  }
}
