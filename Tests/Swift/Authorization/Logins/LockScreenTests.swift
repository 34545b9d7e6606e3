import BiodEventLoop
import BiodProtocol
import Testing

@testable import BiodAuthorization

@Suite(OnLoop()) struct LockScreenTests {
  let machine: TestMachine
  let alice: TestUser
  let logind: TestLogind
  /// Alice's, in front, and not yet locked.
  let session: TestLogind.Session
  @Loop var lockScreens: LockScreens { machine.authority.lockScreens }
  @Loop var locker: Caller { machine.caller(alice.name, over: .pam(service: "kde-fingerprint")) }

  @Loop init() async throws {
    let machine = try await TestMachine()
    let (alice, logind) = (machine.users.alice, try await TestLogind(on: machine))
    let session = try await logind.addSession(of: alice)
    logind.callersSession = session
    (self.machine, self.alice, self.logind, self.session) = (machine, alice, logind, session)
  }

  @Test @Loop func onlyItsUsersFingerUnlocks() async throws {
    try await logind.update(session, isLocked: true)
    let unlocking = unlock()
    try await unlocking.next(.touch)
    try await machine.touch("bob")
    try await unlocking.next(.miss)
    #expect(try await machine.refusal(of: unlocking, touching: "alice") == nil)
    #expect(try await unlocking.result().verified.user == alice.name)
  }

  @Test @Loop func nobodyElseCanAskForIt() async throws {
    let bobs = machine.caller(TestMachine.bob, over: .pam(service: "kde-fingerprint"))
    #expect(await unlock(as: bobs).refusal() == .permissionDenied)
  }

  @Test @Loop func itIsNotAmongTheRequestsThatADialogShows() async throws {
    let unlocking = unlock()
    defer { unlocking.cancel() }
    try await unlocking.next(.touch)
    let list = try await machine.authority.answers.listRequests(
      ListRequests(user: nil, seen: nil), for: alice.caller)
    #expect(list.requests.isEmpty)
  }

  @Test @Loop func itMayAskBeforeTheLockAndIsToldOfIt() async throws {
    let told = Promise<Void>()
    let unlocking = unlock { told.fulfil(()) }
    try await unlocking.next(.touch)
    #expect(!told.isSettled)
    try await logind.update(session, isLocked: true)
    try await withDeadline(.seconds(20), told.value)
    try await machine.touch("alice")
    #expect(await unlocking.refusal() == nil)
  }

  @Test @Loop func itEndsWhenItsOwnScreenIsUnlockedInAnotherWay() async throws {
    try await logind.addSession(of: alice, isActive: false, isLocked: true)
    try await logind.update(session, isLocked: true)
    let unlocking = unlock()
    try await unlocking.next(.touch)
    try await logind.update(session, isLocked: false)
    #expect(await unlocking.refusal() == .cancelled)
    try await alice.logIn()
  }

  @Test @Loop func itEndsAtOnceIfThatHappenedWhileNoDaemonRan() async throws {
    let unlocking = unlock(isLocked: true)
    #expect(await unlocking.refusal() == .cancelled)
    #expect(unlocking.unread.isEmpty)
  }

  @Test @Loop func itLeavesTheReaderToTheUserWhoHasBeenSwitchedTo() async throws {
    let bob = machine.users.bob
    try await logind.update(session, isLocked: true)
    let unlocking = unlock()
    try await unlocking.next(.touch)
    try await logind.update(session, isActive: false)
    while try await !unlocking.next(.waiting).message.contains("another session") {}
    let bobs = try await logind.addSession(of: bob)
    logind.callersSession = bobs
    try await bob.logIn()
    logind.callersSession = session
    try await logind.update(bobs, isActive: false)
    try await logind.update(session, isActive: true)
    #expect(try await machine.refusal(of: unlocking, touching: "alice") == nil)
  }

  @Test @Loop func itWaitsOutAShutLidWhichOtherRequestsDoNot() async throws {
    logind.isLidShut = true
    #expect(await machine.startLogin(alice.name).refusal() == .readerUnavailable)
    let offered = try await machine.authority.logins.loginMethods(of: alice.name, for: locker)
    #expect(!offered.finger && offered.fingerOnceLidOpens)
    let unlocking = unlock()
    // The first look finds its session, and the second is its admission.
    try await logind.waitForLooksAtLid(2)
    logind.isLidShut = false
    #expect(try await machine.refusal(of: unlocking, touching: "alice") == nil)
  }

  @Test @Loop func underAShutLidALockoutIsStillToldAtOnce() async throws {
    try await alice.lockOut()
    logind.isLidShut = true
    #expect(await unlock().refusal() == .lockedOut)
  }

  @Test @Loop func theAdministratorsTimeoutEndsAWaitToo() async throws {
    logind.isLidShut = true
    var stack = PAMStack()
    stack.timeout = .milliseconds(1)
    let limited = Caller(pid: locker.pid, uid: locker.uid, interface: locker.interface, stack: stack)
    limited.process = locker.process
    #expect(await unlock(as: limited).refusal() == .timedOut)
  }

  @Test @Loop func aUsersLastLockIsKeptWithItsTimes() async throws {
    let start = machine.clock.now.milliseconds
    try await logind.update(session, isLocked: true)
    #expect(lastLock(of: alice).isLocked && lastLock(of: machine.users.bob).lockedAt == nil)
    machine.clock.advance(seconds: 5)
    try await logind.update(session, isLocked: false)
    #expect(lastLock(of: alice).lockedAt == start && lastLock(of: alice).unlockedAt == start + 5000)
  }

  @Test @Loop func aLockedSessionDoesNotCountWhileItsUserWorksInAnother() async throws {
    try await logind.addSession(of: alice, isActive: false, isLocked: true)
    #expect(!lastLock(of: alice).isLocked)
    try await logind.update(session, isActive: false)
    #expect(lastLock(of: alice).isLocked)
  }

  @Loop private func lastLock(of user: TestUser) -> ScreenLock {
    lockScreens.getScreenLock(GetScreenLock(), for: user.caller)
  }

  @Loop private func unlock(
    as other: Caller? = nil, isLocked: Bool = false, locked: @escaping @Loop () -> Void = {}
  )
    -> RunningCall<LoggedIn>
  {
    machine.start(other ?? locker) {
      try await lockScreens.unlockScreen(
        of: alice.name, by: .fingerAtOwnPrompt, for: $0, isLocked: isLocked, locked: locked)
    }
  }
}
