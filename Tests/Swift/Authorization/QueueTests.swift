import BiodEventLoop
import BiodProtocol
import Testing

@testable import BiodAuthorization

private let (alice, bob) = (TestMachine.alice, TestMachine.bob)

@Suite(OnLoop()) struct QueueTests {
  let machine: TestMachine

  @Loop init() async throws { machine = try await TestMachine() }

  @Test @Loop func withTwoPlacesAskingATouchGoesToTheOneThatIsPicked() async throws {
    let first = machine.startLogin(alice)
    try await first.next(.touch)
    let second = machine.startLogin(alice)
    for login in [first, second] { #expect(try await login.next(.waiting).isPaused) }
    let waiting = try await machine.authority.answers.listRequests(
      ListRequests(user: nil, seen: nil), for: machine.caller(alice))
    let pick = Pick(user: nil, id: try #require(waiting.requests.last).id)
    #expect(
      await kind { try await machine.authority.answers.pick(pick, for: machine.caller(bob)) } == .notFound)
    #expect(
      await kind { try await machine.authority.answers.pick(pick, for: machine.caller(alice, runBy: bob)) }
        == .passwordOnly)
    _ = try await machine.authority.answers.pick(pick, for: machine.caller(alice))
    #expect(try await machine.refusal(of: second, touching: "alice") == nil)
    #expect(first.outcome == nil && first.unread.isEmpty)
    first.cancel()
  }

  @Test @Loop func aPasswordDoesNotWaitForTheReader() async throws {
    let holder = machine.startLogin(bob)
    try await holder.next(.touch)
    #expect(await machine.startLogin(alice, by: .password(TestMachine.password)).refusal() == nil)
    #expect(holder.outcome == nil)
    holder.cancel()
  }

  @Test @Loop func aLockScreenTakesTheReaderFromAStackThatCannotPause() async throws {
    let holder = machine.startLogin(alice, over: .pam(service: "sudo"))
    try await holder.next(.touch)
    let locker = machine.startLogin(alice, over: .pam(service: "swaylock"))
    #expect(try await machine.refusal(of: locker, touching: "alice") == nil)
    #expect(await holder.refusal() == .readerUnavailable)
  }

  @Test @Loop func aDeadlineOrAHangUpFreesTheReaderAndCountsNoMiss() async throws {
    for _ in 0..<5 {
      #expect(
        await machine.startLogin(alice, over: .pam(service: "sudo"), within: .milliseconds(1)).refusal()
          == .timedOut)
      let login = machine.startLogin(alice)
      try await login.next(.touch)
      login.cancel()
      _ = await login.refusal()
    }
    #expect(try await machine.refusal(of: machine.startLogin(alice), touching: "alice") == nil)
    #expect(try !machine.events(of: alice).contains("invalid_finger"))
  }

  @Test @Loop func aBadScanIsAdviceAndNoMiss() async throws {
    let login = machine.startLogin(alice)
    try await login.next(.touch)
    try await machine.send("RETRY 1")
    try await login.next(.advice)
    #expect(try await machine.refusal(of: login, touching: "alice") == nil)
  }

  @Test @Loop func onlyItsOwnUserSeesOrDeniesARequest() async throws {
    let (authority, login) = (machine.authority, machine.startLogin(alice))
    try await login.next(.touch)
    let list = ListRequests(user: nil, seen: nil)
    #expect(try await authority.answers.listRequests(list, for: machine.caller(bob)).requests.isEmpty)
    let waiting = try await authority.answers.listRequests(list, for: machine.caller(alice))
    let deny = Deny(user: nil, id: try #require(waiting.requests.first).id)
    #expect(await kind { try await authority.answers.deny(deny, for: machine.caller(bob)) } == .notFound)
    _ = try await authority.answers.deny(deny, for: machine.caller(alice))
    #expect(await login.refusal() == .denied)
  }
}
