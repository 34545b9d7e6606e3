import BiodEventLoop
import BiodProtocol
import Testing

@testable import BiodAuthorization

@Suite(OnLoop()) struct SecretReuseTests {
  let machine: TestMachine
  let alice: TestUser

  @Loop init() async throws {
    machine = try await TestMachine()
    alice = machine.users.alice
    try await alice.setSecret("hour", reuse: 3600)
    try await alice.setSecret("minute", reuse: 60)
    try await alice.setSecret("never")
    try await alice.setSecret("open", policy: .open)
  }

  @Test @Loop func oneApprovalOpensEachSecretsOwnWindowAndAllMustBeOpenToAnswer() async throws {
    #expect(try await alice.isAsked(toRead: "hour", "minute", "never"))
    #expect(try await !alice.isAsked(toRead: "hour", "minute", "open"))
    machine.clock.advance(seconds: 61)
    #expect(try await !alice.isAsked(toRead: "hour"))
    #expect(await kind { try await alice.secret("minute", by: .unasked) } == .approvalNeeded)
    #expect(try await alice.isAsked(toRead: "hour", "never"))
    machine.clock.advance(seconds: 3601)
    #expect(try await alice.isAsked(toRead: "hour"))
  }

  @Test(arguments: [0, 300]) @Loop func thePersonCanShortenAWindowButNotLengthenIt(to seconds: Int)
    async throws
  {
    alice.beforeTouch = { [self] in
      let request = try await alice.waitingRequest()
      func choose(_ seconds: Int) async throws -> Nothing {
        try await alice.authority.answers.chooseReuse(
          ChooseReuse(user: nil, id: request.id, seconds: seconds), for: alice.caller)
      }
      #expect(request.reuse == 3600)
      for wrong in [-1, 3601] { #expect(await kind { try await choose(wrong) } == .invalidInput) }
      _ = try await choose(seconds)
    }
    #expect(try await alice.isAsked(toRead: "hour"))
    #expect(try await alice.isAsked(toRead: "hour") == (seconds == 0))
    machine.clock.advance(seconds: 301)
    #expect(try await alice.isAsked(toRead: "hour"))
  }

  @Test @Loop func aWindowServesNeitherAnotherValueNorAChange() async throws {
    #expect(try await alice.isAsked(toRead: "hour"))
    #expect(await kind { try await alice.deleteSecret("hour", by: .unasked) } == .approvalNeeded)
    #expect(await kind { try await setReuse(3601, by: .unasked) } == .approvalNeeded)
    try await alice.setSecret("hour", to: "new")
    #expect(try await alice.isAsked(toRead: "hour"))
    _ = try await setReuse(10, by: .unasked)
    #expect(try await alice.isAsked(toRead: "hour"))
  }

  @Test @Loop func aWindowThatThePasswordOpenedDoesNotReleaseAFingerSecretBesideIt() async throws {
    try await alice.setSecret("strict", policy: .finger, reuse: 60)
    #expect(try await alice.isAsked(toRead: "strict"))
    _ = try await alice.secret("hour", by: .password(TestMachine.password))
    #expect(try await alice.isAsked(toRead: "hour", "strict"))
    #expect(try await !alice.isAsked(toRead: "hour", "strict"))
  }

  @Test @Loop func aWindowThatOpensLaterDoesNotReleaseASecretThatWasOpenWhenItWasAskedFor() async throws {
    let both = GetSecrets(user: nil, proof: nil, reason: nil, names: ["hour", "open"])
    let waiting = machine.start(alice.caller) { [alice] in
      try await alice.authority.secrets.getSecrets(both, for: $0)
    }
    try await waiting.next(.touch)
    try await alice.setSecret("open", to: "new", policy: .owner)
    _ = try await alice.secret("hour", by: .password(TestMachine.password))
    #expect(await waiting.refusal() == .unavailable)
  }

  @Test @Loop func aSecretsLengthDoesNotShowInWhatFitsBesideIt() async throws {
    try await alice.setSecret("never", to: String(repeating: "x", count: 4000))
    try await alice.setSecret("large", to: String(repeating: "x", count: 1 << 20), policy: .open)
    for (size, answer) in [
      ((1 << 20) - 8193, Refusal.Kind.approvalNeeded), ((1 << 20) - 8192, .limitReached),
    ] {
      try await alice.setSecret("open", to: String(repeating: "x", count: size))
      for name in ["hour", "never"] {
        let call = GetSecrets(user: nil, proof: .unasked, reason: nil, names: [name, "large", "open"])
        #expect(
          await kind { try await alice.authority.secrets.getSecrets(call, for: alice.caller) } == answer)
      }
    }
  }

  @Test @Loop func lockingEndsOnlyThatUsersWindows() async throws {
    #expect(try await alice.isAsked(toRead: "hour"))
    for (user, isAsked) in [(machine.users.bob, false), (alice, true)] {
      _ = try await user.authority.answers.endReuse(EndReuse(user: nil), for: user.caller)
      #expect(try await alice.isAsked(toRead: "hour") == isAsked)
    }
  }

  @Test @Loop func storingBackAsksNothingForAMinuteAndEndsAtAWrongGuess() async throws {
    func storeBack(_ text: String = "hunter2", policy: Policy? = nil, reuse: Int? = nil) async -> Refusal
      .Kind?
    {
      await kind { try await alice.setSecret("never", to: text, policy: policy, reuse: reuse, by: .unasked) }
    }
    #expect(await storeBack() == .approvalNeeded)
    _ = try await alice.secret("never")
    #expect(await storeBack(policy: .open) == .approvalNeeded)
    #expect(await storeBack(reuse: 60) == .approvalNeeded)
    for _ in 1...2 { #expect(await storeBack() == nil) }
    machine.clock.advance(seconds: 61)
    #expect(await storeBack() == .approvalNeeded)
    _ = try await alice.secret("never")
    #expect(await storeBack("guess") == .approvalNeeded)
    #expect(await storeBack() == .approvalNeeded)
  }

  @Loop private func setReuse(_ seconds: Int, by proof: Proof) async throws -> Nothing {
    try await alice.authority.secrets.setSecretReuse(
      SetSecretReuse(user: nil, proof: proof, names: ["hour"], reuse: seconds), for: alice.caller)
  }
}
