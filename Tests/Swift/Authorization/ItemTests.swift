import BiodEventLoop
import BiodProtocol
import Testing

@testable import BiodAuthorization

private let (alice, bob) = (TestMachine.alice, TestMachine.bob)

@Suite(OnLoop()) struct ItemTests {
  let machine: TestMachine
  @Loop var authority: Authority { machine.authority }

  @Loop init() async throws { machine = try await TestMachine() }

  @Test(
    arguments: [
      (Policy.open, nil, nil), (.owner, nil, Refusal.Kind.wrongPassword), (.finger, .fingerOnly, .fingerOnly),
    ] as [(Policy, Refusal.Kind?, Refusal.Kind?)])
  @Loop func aPolicySaysWhatReleasesASecret(policy: Policy, byPassword: Refusal.Kind?, byGuess: Refusal.Kind?)
    async throws
  {
    try await store(policy)
    #expect(await read(by: .password(TestMachine.password)).refusal() == byPassword)
    #expect(await read(by: .password("guess")).refusal() == byGuess)
    let reading = read(by: .finger)
    if policy != .open { #expect(try await machine.refusal(of: reading, touching: "alice") == nil) }
    #expect(try await reading.result().value == "c2VjcmV0")
  }

  @Test @Loop func aNewFingerInvalidatesFingerItemsOnlyAfterAgreement() async throws {
    try await store(.finger)
    let call = Enroll(user: alice, password: nil, finger: .leftThumb, reader: nil, invalidate: nil)
    #expect(
      await machine.start(machine.root) { try await authority.fingers.enroll(call, for: $0) }.refusal()
        == .wouldInvalidate)
    #expect(try await machine.refusal(of: read(by: .finger), touching: "alice") == nil)
    try await machine.enroll(.leftThumb, of: alice, as: "thumb")
    #expect(await read(by: .finger).refusal() == .invalidated)
  }

  @Test @Loop func nobodyGetsAStatementForTheDaemonsOwnAudience() async throws {
    let call = Sign(
      user: alice, proof: .password(TestMachine.password), reason: nil, key: nil, audience: "biod:login",
      nonce: "n")
    #expect(await kind { try await authority.keys.sign(call, for: machine.root) } == .permissionDenied)
  }

  @Test @Loop func aReuseWindowServesOnlyTheSessionThatOpenedIt() async throws {
    try await openWindow()
    #expect(await sign(in: "one").refusal() == nil)
    #expect(try await machine.refusal(of: sign(in: "two"), touching: "alice") == nil)
  }

  @Test @Loop func aForwardedRequestNeitherUsesNorOpensAWindow() async throws {
    try await openWindow()
    #expect(try await machine.refusal(of: sign(in: "one", isForwarded: true), touching: "alice") == nil)
    #expect(try await machine.refusal(of: sign(in: "two", isForwarded: true), touching: "alice") == nil)
    #expect(try await machine.refusal(of: sign(in: "two"), touching: "alice") == nil)
  }

  @Test @Loop func aLockScreenClosesTheWindows() async throws {
    try await openWindow()
    let swaylock = Caller.Interface.pam(service: "swaylock")
    _ = try await authority.logins.loginMethods(
      of: alice, for: machine.caller(alice, over: swaylock, runBy: bob))
    #expect(await sign(in: "one").refusal() == nil)
    _ = try await authority.logins.loginMethods(of: alice, for: machine.caller(alice, over: swaylock))
    #expect(try await machine.refusal(of: sign(in: "one"), touching: "alice") == nil)
  }

  @Test @Loop func aWindowIsNoBetterThanTheMethodThatOpenedIt() async throws {
    try await openWindow()
    #expect(await sign(in: "one", by: .fingerOnly).refusal() == nil)
    #expect(await sign(in: "two", by: .password(TestMachine.password)).refusal() == nil)
    #expect(await sign(in: "two").refusal() == nil)
    #expect(try await machine.refusal(of: sign(in: "two", by: .fingerOnly), touching: "alice") == nil)
  }

  @Test @Loop func aWindowOutlastsNeitherALockoutNorAChangeOfFingers() async throws {
    try await openWindow()
    try await machine.enroll(.leftThumb, of: alice, as: "thumb")
    #expect(try await machine.refusal(of: sign(in: "one"), touching: "alice") == nil)
    for _ in 0..<5 { _ = try await machine.refusal(of: machine.startLogin(alice), touching: "stranger") }
    #expect(await sign(in: "one").refusal() == .lockedOut)
  }

  @Loop private func store(_ policy: Policy) async throws {
    let call = SetSecret(user: nil, proof: nil, name: "token", policy: policy, value: "c2VjcmV0")
    _ = try await authority.secrets.setSecret(call, for: machine.caller(alice))
  }

  @Loop private func read(by proof: Proof) -> RunningCall<SecretValue> {
    let call = GetSecret(user: nil, proof: proof, reason: nil, name: "token")
    return machine.start(machine.caller(alice)) { try await authority.secrets.getSecret(call, for: $0) }
  }

  @Loop private func openWindow() async throws {
    _ = try await authority.keys.createKey(
      CreateKey(user: nil, key: "app", purpose: nil, policy: nil, reuse: 300), for: machine.caller(alice))
    #expect(try await machine.refusal(of: sign(in: "one"), touching: "alice") == nil)
  }

  @Loop private func sign(in session: String, by proof: Proof = .finger, isForwarded: Bool = false)
    -> RunningCall<Signed>
  {
    let caller = machine.caller(alice)
    caller.location = .session(path: session)
    if isForwarded { caller.markForwarded() }
    let call = Sign(user: nil, proof: proof, reason: nil, key: "app", audience: "app", nonce: "n")
    return machine.start(caller) { try await authority.keys.sign(call, for: $0) }
  }
}
