import BiodEventLoop
import BiodPosix
import BiodProtocol
import Glibc
import Testing

@testable import BiodAuthorization

private let (alice, bob) = (TestMachine.alice, TestMachine.bob)

@Suite(OnLoop()) struct AdmissionTests {
  let machine: TestMachine
  @Loop var authority: Authority { machine.authority }

  @Loop init() async throws { machine = try await TestMachine() }

  @Test @Loop func aFingerLogsInItsOwnUserAndNoOther() async throws {
    #expect(try await machine.refusal(of: machine.startLogin(alice), touching: "bob") == .wrongFinger)
    #expect(try await machine.refusal(of: machine.startLogin(alice), touching: "alice") == nil)
    #expect(try machine.events(of: alice).suffix(2) == ["invalid_finger", "login_succeeded"])
  }

  @Test @Loop func onlyRootActsForAnotherUser() async throws {
    let call = Verify(user: alice, proof: .password(TestMachine.password), reason: nil)
    #expect(
      await kind { try await authority.logins.verify(call, for: machine.caller(bob)) } == .permissionDenied)
    #expect(
      await kind { try await authority.keys.listKeys(ListKeys(user: alice), for: machine.caller(bob)) }
        == .permissionDenied)
    #expect(try await authority.logins.verify(call, for: machine.root).user == alice)
  }

  @Test @Loop func evenRootGetsNoYesWithoutTheUsersProof() async throws {
    let call = Verify(user: alice, proof: .password("guess"), reason: nil)
    #expect(await kind { try await authority.logins.verify(call, for: machine.root) } == .wrongPassword)
  }

  @Test @Loop func aRemoteCallerGetsOnlyThePasswordAndCannotEnrol() async throws {
    let remote = machine.caller(alice, runBy: bob)
    #expect(try await !authority.logins.loginMethods(of: alice, for: remote).finger)
    #expect(
      await kind { try await authority.logins.logIn(alice, by: .finger, for: remote) }
        == .passwordOnly)
    let enrol = Enroll(
      user: nil, password: TestMachine.password, finger: .leftThumb, reader: nil, invalidate: nil)
    #expect(
      await machine.start(remote) { try await authority.fingers.enroll(enrol, for: $0) }.refusal()
        == .passwordOnly)
    let verified = try await authority.logins.logIn(
      alice, by: .password(TestMachine.password), for: remote
    ).verified
    #expect(verified.method == "password")
  }

  @Test(arguments: [(nil, Refusal.Kind.passwordRequired), ("guess", .wrongPassword), ("", .wrongPassword)])
  @Loop func everyChangeTakesThePassword(password: String?, refusal: Refusal.Kind) async throws {
    let caller = machine.caller(alice)
    let changes: [@Loop () async throws -> any Sendable] = [
      {
        try await authority.fingers.enroll(
          Enroll(user: nil, password: password, finger: .leftThumb, reader: nil, invalidate: nil), for: caller
        )
      },
      {
        try await authority.fingers.deleteFinger(
          DeleteFinger(user: nil, password: password, finger: nil, invalidate: nil), for: caller)
      },
      {
        try await authority.passcodes.setPasscode(
          SetPasscode(user: nil, password: password, passcode: "271828"), for: caller)
      },
      { try await authority.users.forget(Forget(user: nil, password: password), for: caller) },
    ]
    for change in changes {
      #expect(await machine.start(caller) { _ in try await change() }.refusal() == refusal)
      machine.clock.advance(seconds: 60)
    }
    let status = try await authority.status.getStatus(GetStatus(user: nil), for: caller)
    #expect(status.fingers == [.rightIndex] && !status.passcode)
  }

  @Test @Loop func whatConcernsTheWholeStoreIsForRoot() async throws {
    let caller = machine.caller(alice)
    let calls: [@Loop () async throws -> any Sendable] = [
      { try await authority.recovery.getRecoveryKey(GetRecoveryKey(), for: caller) },
      { try await authority.audit.pruneAudit(PruneAudit(before: nil), for: caller) },
      { try await authority.recovery.rotateMasterKey(RotateMasterKey(), for: caller) },
      { try await authority.recovery.confirmKeySaved(ConfirmKeySaved(keyID: ""), for: caller) },
      { try await authority.recovery.saveBackup(SaveBackup(passphrase: "x"), to: nil, for: caller) },
      {
        try await authority.recovery.restoreStore(
          from: .backup(RestoreBackup(passphrase: "x", invalidate: true), file: nil), for: caller)
      },
      {
        try await authority.recovery.restoreStore(
          from: .kept(UndoRestore(folder: nil, invalidate: true)), for: caller)
      },
      {
        try await authority.users.retire(Retire(user: alice), for: caller)
      },
      { try await authority.audit.verifyAudit(VerifyAudit(), for: caller) },
      { try await authority.users.reassign(Reassign(user: alice, from: nil, invalidate: nil), for: caller) },
      { try await authority.chips.listChip(ListChip(reader: nil), for: caller) },
      { try await authority.chips.clearChip(ClearChip(reader: nil), for: caller) },
      { try await authority.chips.listUnusableFingers(ListUnusableFingers(), for: caller) },
    ]
    for call in calls { #expect(await kind(of: call) == .permissionDenied) }
  }

  @Test @Loop func polkitsPromptTakesOnlyThePasswordWhileThatUserChangesFingers() async throws {
    let prompt = machine.caller(alice, over: .pam(service: "polkit-1"))
    authority.logins.approver.admission.pendingChanges = [machine.caller(bob).uid]
    #expect(try await authority.logins.loginMethods(of: alice, for: prompt).finger)
    authority.logins.approver.admission.pendingChanges = [prompt.uid]
    #expect(try await !authority.logins.loginMethods(of: alice, for: prompt).finger)
  }

  @Test @Loop func theProcessThatChecksAPasswordGetsNoFinger() async throws {
    let pipe = machine.folder.path + "/pid"
    try #require(mkfifo(pipe, 0o600) == 0)
    let check = machine.startLogin(alice, by: .password("slow"))
    defer { check.cancel() }
    let pid = try await onOwnThread { try Descriptor(owning: open(pipe, O_RDONLY)).readLine() }
    let child = Caller(pid: try #require(pid.flatMap { Int32($0) }), uid: 0, interface: .pam(service: "sudo"))
    child.process = machine.root.process
    #expect(try await authority.logins.loginMethods(of: alice, for: machine.root).finger)
    #expect(try await !authority.logins.loginMethods(of: alice, for: child).finger)
  }

  @Test @Loop func theOfferComesBeforeTheCueInOneRequest() async throws {
    var offers: [Bool] = []
    let login = machine.start(machine.caller(alice, over: .pam(service: "sudo"))) {
      try await authority.logins.logIn(alice, by: .finger, for: $0) {
        offers.append($0.finger)
      }
    }
    try await login.next(.touch)
    #expect(offers == [true])
    try await machine.touch("alice")
    #expect(await login.refusal() == nil)
  }

  @Test @Loop func fiveWrongFingersLockEveryServiceUntilThePassword() async throws {
    for interface in [Caller.Interface.varlink, .pam(service: "sudo"), .ssh, .varlink] {
      let login = machine.startLogin(alice, over: interface)
      #expect(try await machine.refusal(of: login, touching: "stranger") == .wrongFinger)
    }
    #expect(try await machine.refusal(of: machine.startLogin(alice), touching: "stranger") == .lockedOut)
    #expect(await machine.startLogin(alice, over: .pam(service: "swaylock")).refusal() == .lockedOut)
    #expect(try await machine.refusal(of: machine.startLogin(bob), touching: "bob") == nil)
    _ = try await authority.logins.unlock(
      Unlock(user: nil, proof: .password(TestMachine.password)), for: machine.caller(alice))
    #expect(try await machine.refusal(of: machine.startLogin(alice), touching: "alice") == nil)
  }
}
