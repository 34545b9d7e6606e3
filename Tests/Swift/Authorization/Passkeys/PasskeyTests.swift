import BiodCBOR
import BiodCTAP
import BiodEventLoop
import BiodProtocol
import BiodSodium
import Testing

@testable import BiodAuthorization

@Suite(OnLoop()) struct PasskeyTests {
  let machine: TestMachine
  let alice: TestUser
  let bob: TestUser

  @Loop init() async throws {
    machine = try await TestMachine()
    (alice, bob) = machine.users
  }

  @Test @Loop func aRegistrationAndASignInEachTakeOneTouchThatNamesTheSite() async throws {
    let made = try await alice.register(MakeCredential())
    #expect(made.flags == [.present, .verified, .backupEligible, .hasPasskey])
    let signed = try await alice.assertion(GetAssertion(options: ["uv": true]))
    #expect(signed.flags == [.present, .verified, .backupEligible])
    #expect(made.isSigned(by: made.passkey) && signed.isSigned(by: made.passkey))
    #expect(signed.signedData.starts(with: sha256(Array("example.org".utf8))))
    #expect(alice.takeShown().map(\.action) == ["make a passkey for example.org", "sign in to example.org"])
    #expect(try machine.events(of: alice.name).suffix(2) == ["passkey_created", "passkey_signed"])
  }

  @Test @Loop func noPasskeyServesAnotherSiteOrUserAndAMissAsksForNoFinger() async throws {
    let passkey = try await alice.makePasskey()
    for named in [[passkey], nil] {
      #expect(try await alice.signIn(GetAssertion(at: "example.net", naming: named)) == nil)
      #expect(try await bob.signIn(GetAssertion(naming: named)) == nil)
    }
    #expect(alice.takeShown().isEmpty && bob.takeShown().isEmpty)
  }

  @Test @Loop func aPasskeyThatIsNotDiscoverableIsFoundOnlyByItsID() async throws {
    let passkey = try await alice.makePasskey(isDiscoverable: false)
    #expect(try await alice.signIn(GetAssertion()) == nil)
    #expect(try await alice.assertion(GetAssertion(naming: [passkey])).isSigned(by: passkey))
  }

  @Test @Loop func aDiscoverablePasskeyReplacesOnlyTheSameAccountsEarlierOne() async throws {
    let replaced = try await alice.makePasskey(for: "work")
    try await alice.makePasskey(for: "home")
    try await alice.makePasskey(for: "work")
    #expect(try await alice.passkeys() == ["home at example.org", "work at example.org"])
    #expect(try await alice.signIn(GetAssertion(naming: [replaced])) == nil)
  }

  @Test @Loop func aProbeTakesNoTouchAndGetsNeitherASignatureNorAName() async throws {
    let passkey = try await alice.makePasskey()
    let probe = try await alice.assertion(GetAssertion(options: ["up": false]))
    #expect(probe.passkey == passkey && probe.flags == .backupEligible && !probe.isSigned(by: passkey))
    #expect(probe.cbor().map?[4] == passkey.account.cbor(withNames: false))
    #expect(try alice.takeShown().isEmpty && alice.count(of: "passkey_signed") == 0)
  }

  @Test @Loop func askingForVerificationWithoutPresenceStillTakesATouch() async throws {
    let passkey = try await alice.makePasskey()
    let signed = try await alice.assertion(GetAssertion(options: ["up": false, "uv": true]))
    #expect(signed.flags == [.verified, .backupEligible] && signed.isSigned(by: passkey))
    #expect(alice.takeShown().count == 1)
  }

  @Test @Loop func sshFindsItsKeyWithNoTouchAndGetsNoSignatureThatWay() async throws {
    let passkey = try await alice.makePasskey(at: "ssh:", isDiscoverable: false)
    let search = try GetAssertion(
      at: "ssh:", naming: [passkey], options: ["up": false], changing: [2: CBOR.bytes(sha256([]))])
    #expect(try await alice.assertion(search).passkey == passkey)
    let signing = try GetAssertion(at: "ssh:", naming: [passkey], options: ["up": false])
    #expect(try await status { try await alice.signIn(signing) } == .unsupportedOption)
  }

  @Test @Loop func credProtectHidesAPasskeyFromAClientWithoutVerification() async throws {
    for (level, byID, bySite) in [(1, true, true), (2, true, false), (3, false, false)] {
      let extensions = CBOR.map(["credProtect": .integer(level)])
      let made = try await alice.register(MakeCredential(changing: [6: extensions]))
      #expect(Array(made.signedData.suffix(extensions.encoded.count)) == extensions.encoded)
      let named = try await alice.signIn(GetAssertion(naming: [made.passkey], options: ["up": false]))
      let discovered = try await alice.signIn(GetAssertion(options: ["up": false]))
      #expect((named != nil) == byID && (discovered != nil) == bySite, "level \(level)")
      #expect(try await alice.assertion(GetAssertion(options: ["uv": true])).isSigned(by: made.passkey))
    }
  }

  @Test @Loop func anExcludedPasskeyIsToldOnlyAfterATouch() async throws {
    let excluded = CBOR.descriptors([try await alice.makePasskey().id])
    let call = try MakeCredential(for: "other", changing: [5: excluded])
    #expect(try await status { try await alice.register(call) } == .credentialExcluded)
    #expect(alice.takeShown().count == 1)
    #expect(try await alice.passkeys() == ["alice at example.org"])
  }

  @Test @Loop func aDummyRegistrationStoresNothingAndShowsNoSite() async throws {
    try await alice.register(MakeCredential(at: ".dummy"))
    try await alice.register(
      MakeCredential(at: "make.me.blink"), with: alice.grant(.register, at: "make.me.blink"))
    try await alice.touching(as: alice.browser) {
      try await machine.authority.passkeyApproval.confirmChoiceOfKey(for: $0)
    }
    let shown = alice.takeShown()
    #expect(shown.count == 3)
    #expect(shown.allSatisfy { $0.action == "use biod as your security key" && $0.item == nil })
    #expect(try await alice.passkeys().isEmpty)
  }

  @Test @Loop func aSitesTextIsShownWithoutControlCharacters() async throws {
    try await alice.register(MakeCredential(at: "ex\u{1b}ample\u{202e}.org", for: "al\nice"))
    let shown = try #require(alice.takeShown().first)
    #expect(shown.action == "make a passkey for ex?ample?.org")
    #expect(shown.item == .site("ex?ample?.org") && shown.accounts == ["al?ice"])
  }

  @Test @Loop func passkeysTakeAFingerOrAPasscode() async throws {
    let approval = machine.authority.passkeyApproval
    try await alice.deleteFinger()
    #expect(await !approval.canUsePasskeys(alice.browser))
    #expect(try await status { try await alice.register(MakeCredential()) } == .denied)
    try await alice.setPasscode()
    let registering = machine.start(alice.browser) {
      try await machine.authority.passkeys.register(MakeCredential(), with: nil, for: $0)
    }
    try await alice.approve(alice.waitingRequest(), by: .rightPasscode)
    #expect(try await registering.result().flags.contains(.verified))
  }

  @Test @Loop func thePRFIsSteadyAndDiffersBySaltPasskeyAndVerification() async throws {
    let agreement = try KeyAgreement()
    let client = try PINClient(.two, agreeingWith: agreement)
    let (first, second) = (try await alice.makePasskey(for: "one"), try await alice.makePasskey(for: "two"))
    let cases: [(Passkey, UInt8, Bool)] = [
      (first, 1, true), (first, 2, true), (second, 1, true), (first, 1, false), (first, 1, true),
    ]
    var secrets: [[UInt8]] = []
    for (passkey, salt, isVerified) in cases {
      let salts = try Salts(Fields(.map(client.request(for: [UInt8](repeating: salt, count: 32)))), agreement)
      let call = try GetAssertion(naming: [passkey], options: ["uv": .bool(isVerified)])
      // The extension ends the data: an IV of 16 bytes, and one secret.
      secrets.append(try await client.decrypt(alice.assertion(call, salts: salts).signedData.suffix(48)))
    }
    #expect(Set(secrets).count == 4 && secrets.first == secrets.last)
  }
}
