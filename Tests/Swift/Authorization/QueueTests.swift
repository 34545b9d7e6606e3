import BiodEventLoop
import BiodProtocol
import Testing

@testable import BiodAuthorization

private let (alice, bob) = (TestMachine.alice, TestMachine.bob)

@Suite(OnLoop()) struct QueueTests {
  let machine: TestMachine

  @Loop init() async throws { machine = try await TestMachine() }

  @Test @Loop func oneTouchApprovesOneRequest() async throws {
    let first = machine.startLogin(alice)
    try await first.next(.touch)
    let second = machine.startLogin(alice)
    #expect(try await second.next(.waiting).message.contains("in use by test"))
    try await machine.touch("alice")
    #expect(await first.refusal() == nil)
    #expect(try await machine.refusal(of: second, touching: "stranger") == .wrongFinger)
  }

  @Test @Loop func aPasswordDoesNotWaitForTheReader() async throws {
    let holder = machine.startLogin(bob)
    try await holder.next(.touch)
    #expect(await machine.startLogin(alice, by: .password(TestMachine.password)).refusal() == nil)
    #expect(holder.outcome == nil)
    holder.cancel()
  }

  @Test @Loop func aLockScreenTakesTheReaderAndTheHolderGetsItBack() async throws {
    let holder = machine.startLogin(alice)
    try await holder.next(.touch)
    let locker = machine.startLogin(alice, over: .pam(service: "swaylock"))
    #expect(try await machine.refusal(of: locker, touching: "alice") == nil)
    #expect(try await machine.refusal(of: holder, touching: "stranger") == .wrongFinger)
  }

  @Test @Loop func whileTheSeatIsLockedOnlyALockScreenGetsTheReader() async throws {
    machine.authority.readers.queue.isSeatLocked = true
    let other = machine.startLogin(alice)
    #expect(try await other.next(.waiting).message.contains("the lock screen"))
    machine.authority.readers.queue.isSeatLocked = false
    #expect(try await machine.refusal(of: other, touching: "alice") == nil)
  }

  @Test @Loop func aDeadlineOrAHangUpFreesTheReaderAndCountsNoMiss() async throws {
    for _ in 0..<5 {
      #expect(await machine.startLogin(alice, within: .milliseconds(1)).refusal() == .timedOut)
      let login = machine.startLogin(alice)
      try await login.next(.touch)
      login.cancel()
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
    #expect(try await authority.listRequests(list, for: machine.caller(bob)).requests.isEmpty)
    let waiting = try await authority.listRequests(list, for: machine.caller(alice))
    let deny = Deny(user: nil, id: try #require(waiting.requests.first).id)
    #expect(await kind { try await authority.deny(deny, for: machine.caller(bob)) } == .notFound)
    _ = try await authority.deny(deny, for: machine.caller(alice))
    #expect(await login.refusal() == .denied)
  }
}
