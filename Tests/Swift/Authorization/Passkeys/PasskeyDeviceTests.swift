import BiodCTAP
import BiodEventLoop
import BiodProtocol
import Testing

@testable import BiodAuthorization

@Suite(OnLoop()) struct PasskeyDeviceTests {
  enum Lack: CaseIterable { case choice, finger, seat }

  let machine: TestMachine
  let alice: TestUser
  let bob: TestUser
  @Loop var device: PasskeyDevice { machine.authority.passkeyDevice }

  @Loop init() async throws {
    machine = try await TestMachine()
    (alice, bob) = machine.users
  }

  @Test @Loop func onlyItsUsersChoiceTurnsItOnAndNoPasskeyDoes() async throws {
    try await alice.makePasskey()
    let forAlice = SetPasskeyDevice(user: alice.name, enabled: true)
    #expect(await kind { try await device.setPasskeyDevice(forAlice, for: bob.caller) } == .permissionDenied)
    try await choose(true, as: bob)
    #expect(try await alice.status().passkeyDevice == false)
    #expect(try await bob.status().passkeyDevice == true)
  }

  @Test @Loop func anOrdinaryUserCannotRelayIt() async throws {
    #expect(
      await machine.start(bob.caller) { try await device.deviceUser(for: $0) }.refusal() == .permissionDenied)
  }

  /// Alice has the lower uid, so she is looked at first.
  @Test(arguments: Lack.allCases) @Loop func itGoesToTheNextUserWhenTheFirstLacksSomething(lack: Lack)
    async throws
  {
    let logind = try await TestLogind(on: machine)
    let session = try await logind.addSession(of: alice)
    try await logind.addSession(of: bob)
    for user in [alice, bob] { try await choose(true, as: user) }
    let first = try await deviceUser()
    #expect(first.uid == alice.caller.uid)
    let losing = machine.start(first) { try await device.waitUntilDeviceIsLost(by: $0) }
    _ = try await alice.status()
    #expect(losing.outcome == nil)
    switch lack {
    case .choice: try await choose(false, as: alice)
    case .finger: try await alice.deleteFinger()
    case .seat: try await logind.update(session, isActive: false)
    }
    try await losing.result()
    #expect(try await deviceUser().uid == bob.caller.uid)
  }

  @Test @Loop func whatComesThroughItUsesThatUsersPasskeys() async throws {
    let passkey = try await alice.makePasskey()
    try await TestLogind(on: machine).addSession(of: alice)
    try await choose(true, as: alice)
    let signIn = try await alice.touching(as: deviceUser()) {
      try await machine.authority.passkeys.signIn(GetAssertion(), salts: nil, with: nil, for: $0)
    }
    #expect(try signIn?.signForNextAccount().isSigned(by: passkey) == true)
  }

  @Test @Loop func onlyTheUsersOwnSessionInFrontLocksTheSeat() async throws {
    let logind = try await TestLogind(on: machine)
    try await logind.addSession(of: alice, isActive: false, isLocked: true)
    let inFront = try await logind.addSession(of: alice)
    #expect(!device.isSeatLocked(for: alice.browser))
    try await logind.update(inFront, isLocked: true)
    #expect(device.isSeatLocked(for: alice.browser) && !device.isSeatLocked(for: bob.browser))
  }

  @Loop private func choose(_ isEnabled: Bool, as user: TestUser) async throws {
    _ = try await device.setPasskeyDevice(SetPasskeyDevice(user: nil, enabled: isEnabled), for: user.caller)
  }

  @Loop private func deviceUser() async throws -> Caller {
    try await machine.start(machine.root) { try await device.deviceUser(for: $0) }.result()
  }
}
