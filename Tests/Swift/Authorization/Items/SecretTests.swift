import BiodEventLoop
import BiodProtocol
import Testing

@testable import BiodAuthorization

@Suite(OnLoop()) struct SecretTests {
  let machine: TestMachine
  let alice: TestUser
  let bob: TestUser

  @Loop init() async throws {
    machine = try await TestMachine()
    (alice, bob) = machine.users
  }

  @Test @Loop func overwritingTakesATouchAndKeepsThePolicyUnlessOneIsGiven() async throws {
    try await alice.setSecret("vault", to: "old", policy: .finger)
    try await alice.setSecret("vault", to: "new")
    #expect(alice.takeShown().map(\.action) == ["replace the secret vault"])
    #expect(try await alice.secrets().map(\.policy) == [.finger])
    #expect(try await alice.secret("vault") == "new")
  }

  @Test @Loop func aSecretIsNeitherWeakenedNorDeletedByLessThanItsPolicyOrThePassword() async throws {
    try await alice.setPasscode()
    try await alice.setSecret("vault", policy: .finger)
    #expect(
      await kind { try await alice.setSecret("vault", policy: .open, by: .rightPasscode) } == .fingerOnly)
    #expect(await kind { try await alice.deleteSecret("vault", by: .rightPasscode) } == .fingerOnly)
    #expect(try await alice.secrets().map(\.policy) == [.finger])
    try await alice.deleteSecret("vault", by: .rightPassword)
    #expect(try await alice.secrets().isEmpty)
  }

  @Test @Loop func anOpenSecretAsksNothingOfItsOwnerAndIsHiddenFromOthers() async throws {
    try await alice.setSecret("token", policy: .open)
    try await alice.setSecret("token", to: "new")
    #expect(try await alice.secret("token") == "new")
    #expect(try await bob.secrets().isEmpty)
    #expect(await kind { try await bob.secret("token") } == .notFound)
    let call = GetSecret(user: alice.name, proof: nil, reason: nil, name: "token")
    #expect(
      await kind { try await machine.authority.secrets.getSecret(call, for: bob.caller) } == .permissionDenied
    )
    try await alice.deleteSecret("token")
    #expect(alice.takeShown().isEmpty)
  }

  @Test @Loop func aSecretThatChangesWhileTheUserIsAskedIsJudgedAnew() async throws {
    try await alice.setSecret("mail")
    alice.beforeTouch = { try await alice.deleteSecret("mail", by: .rightPassword) }
    #expect(await kind { try await alice.secret("mail") } == .notFound)

    try await alice.setSecret("mail")
    let call = GetSecret(user: nil, proof: nil, reason: nil, name: "mail")
    let reading = machine.start(machine.caller(alice.name, over: .ssh)) {
      try await machine.authority.secrets.getSecret(call, for: $0)
    }
    let request = try await alice.waitingRequest()
    try await alice.setSecret("mail", policy: .finger, by: .rightPassword)
    try await alice.approve(request, by: .rightPassword)
    #expect(await reading.refusal() == .fingerOnly)
  }

  @Test @Loop func whatCannotBeStoredIsRefused() async throws {
    let tooLarge = String(repeating: "a", count: ItemLimits.secret + 1)
    #expect(await kind { try await alice.setSecret("large", to: tooLarge) } == .invalidInput)
    let call = SetSecret(user: nil, proof: nil, name: "mail", policy: nil, value: "not base64")
    #expect(
      await kind { try await machine.authority.secrets.setSecret(call, for: alice.caller) } == .invalidInput)
    try await alice.deleteFinger()
    #expect(await kind { try await alice.setSecret("vault", policy: .finger) } == .notEnrolled)
    #expect(try await alice.secrets().isEmpty)
  }
}
