import BiodEventLoop
import BiodProtocol
import Testing

@testable import BiodAuthorization

@Suite(OnLoop()) struct AnswerTests {
  let machine: TestMachine
  let alice: TestUser
  let bob: TestUser

  @Loop init() async throws {
    machine = try await TestMachine()
    (alice, bob) = machine.users
  }

  @Test @Loop func onlyItsUsersRightPasswordAnswersARequestInTheFingersPlace() async throws {
    let (login, request) = try await ask()
    #expect(await kind { try await bob.approve(request, by: .rightPassword) } == .notFound)
    #expect(await kind { try await alice.approve(request, by: .password("guess")) } == .wrongPassword)
    machine.clock.advance(seconds: 60)
    try await alice.approve(request, by: .rightPassword)
    #expect(try await login.result().method == "password")
    #expect(await kind { try await alice.approve(request, by: .rightPassword) } == .notFound)
  }

  @Test @Loop func nothingTypedAnswersARequestForAFingerOrOneWithItsOwnPrompt() async throws {
    for proof in [Proof.fingerOnly, .fingerAtOwnPrompt] {
      let (login, request) = try await ask(by: proof, over: .varlink)
      #expect(request.methods == [.finger])
      #expect(await kind { try await alice.approve(request, by: .rightPassword) } == .fingerOnly)
      try await machine.touch("alice")
      #expect(try await login.result().method == "finger")
    }
  }

  @Test @Loop func thePasscodeIsOfferedOnlyIfItIsSetAndTakenOnlyAtTheMachine() async throws {
    let (login, request) = try await ask()
    #expect(request.methods == [.finger, .password])
    try await alice.setPasscode()
    #expect(try await alice.waitingRequest().methods == [.finger, .passcode, .password])
    let (call, remote) = (
      Approve(user: nil, id: request.id, proof: .rightPasscode), machine.caller(alice.name, runBy: bob.name)
    )
    #expect(await kind { try await machine.authority.answers.approve(call, for: remote) } == .passwordOnly)
    try await alice.approve(request, by: .rightPasscode)
    #expect(try await login.result().method == "passcode")
  }

  @Test @Loop func aRequestThatNoFingerCanAnswerSaysWhyAndWaitsForThePassword() async throws {
    try await alice.lockOut()
    let login = machine.startLogin(alice.name, by: .finger, over: .ssh)
    let request = try await alice.waitingRequest()
    #expect(request.methods == [.password] && request.fingerError == .lockedOut)
    #expect(await kind { try await alice.approve(request, by: .finger) } == .lockedOut)
    try await alice.approve(request, by: .rightPassword)
    #expect(await login.refusal() == nil)
  }

  @Test @Loop func whoeverApprovesByFingerHearsHowTheRequestEnds() async throws {
    for expected in [nil, Refusal.Kind.notFound] {
      let (login, request) = try await ask()
      let call = Approve(user: nil, id: request.id, proof: .finger)
      let approving = machine.start(alice.caller) {
        try await machine.authority.answers.approve(call, for: $0)
      }
      try await approving.next(.touch)
      if expected == nil { try await machine.touch("alice") } else { login.cancel() }
      #expect(await approving.refusal() == expected)
    }
  }

  @Test @Loop func enterAtAPromptPicksThatProgramsNewestRequest() async throws {
    let (first, _) = try await ask(by: .fingerAtOwnPrompt, over: .varlink)
    defer { first.cancel() }
    let second = machine.startLogin(alice.name)
    #expect(try await second.next(.waiting).isPaused)
    try await machine.authority.answers.pickOwnRequest(of: alice.caller)
    #expect(try await machine.refusal(of: second, touching: "alice") == nil)
    #expect(first.outcome == nil)
  }

  /// Returns once the reader listens.
  @Loop private func ask(by proof: Proof = .finger, over interface: Caller.Interface = .ssh) async throws
    -> (RunningCall<Verified>, WaitingRequest)
  {
    let login = machine.startLogin(alice.name, by: proof, over: interface)
    try await login.next(.touch)
    return (login, try await alice.waitingRequest())
  }
}
