import BiodEventLoop
import BiodProtocol
import Testing

@testable import BiodAuthorization

@Suite(OnLoop()) struct UserTests {
  let machine: TestMachine
  let alice: TestUser
  let bob: TestUser

  @Loop init() async throws {
    machine = try await TestMachine()
    (alice, bob) = machine.users
  }

  @Test @Loop func forgettingRemovesAllOfThatUsersRecordsAndNobodyElses() async throws {
    try await alice.setSecret("mail")
    #expect(try await forget(as: alice.caller).found)
    #expect(!machine.authority.logins.knows(user: alice.name))
    #expect(try await !forget(as: alice.caller).found)
    try await bob.logIn()
  }

  @Test @Loop func aDeletedAccountLosesItsWaysInAndANamesakeGetsNoneOfItsItems() async throws {
    try await alice.setSecret("mail")
    try await alice.setPasscode()
    #expect(try await retire(alice).count == 1)
    let status = try await alice.status()
    #expect(status.fingers.isEmpty && !status.passcode)
    #expect(try await alice.secrets().isEmpty)
  }

  @Test @Loop func nothingIsKeptOfADeletedAccountThatHadNoItems() async throws {
    #expect(try await retire(alice).isEmpty)
    #expect(!machine.authority.logins.knows(user: alice.name))
  }

  @Test @Loop func onlyRootForgetsAPastAccount() async throws {
    try await alice.setSecret("mail")
    let past = try #require(try await retire(alice).first)
    #expect(await kind { try await forget(past, as: alice.caller) } == .permissionDenied)
    _ = try await forget(as: alice.caller)
    #expect(machine.authority.logins.knows(user: alice.name))
    _ = try await forget(past, as: machine.root)
    #expect(!machine.authority.logins.knows(user: alice.name))
  }

  @Test @Loop func anHeirGetsTheItemsAndTheirFingerOpensNoneThatWasBoundToTheOldOnes() async throws {
    try await alice.setSecret("mail")
    try await alice.setSecret("vault", policy: .finger)
    let past = try await retire(alice).first
    #expect(await kind { try await reassign(past, to: bob.name) } == .wouldInvalidate)
    #expect(try await bob.secrets().isEmpty)
    try await reassign(past, to: bob.name, agreeing: true)
    #expect(try await bob.secret("mail") == "hunter2")
    #expect(await kind { try await bob.secret("vault") } == .invalidated)
    #expect(try await machine.refusal(of: machine.startLogin(bob.name), touching: "alice") == .wrongFinger)
  }

  @Test @Loop func reassigningReplacesNoItemOfTheSameName() async throws {
    try await alice.setSecret("mail", to: "hers")
    try await bob.setSecret("mail", to: "his")
    let past = try await retire(alice).first
    #expect(await kind { try await reassign(past, to: bob.name, agreeing: true) } == .alreadyExists)
    #expect(try await bob.secret("mail") == "his")
  }

  @Test @Loop func reassigningIsOnlyFromAPastAccountAndToOneThatExists() async throws {
    try await alice.setSecret("mail")
    let current = "\(alice.caller.uid):\(alice.name)"
    #expect(await kind { try await reassign(current, to: bob.name, agreeing: true) } == .notFound)
    let past = try await retire(alice).first
    #expect(await kind { try await reassign(past, to: "no-such-user", agreeing: true) } == .notFound)
    #expect(await kind { try await reassign(nil, to: bob.name, agreeing: true) } == .notFound)
    try await reassign(nil, to: alice.name)
    #expect(try await alice.secrets().map(\.name) == ["mail"])
  }

  @Loop private var users: Users { machine.authority.users }

  @Loop private func forget(_ past: String? = nil, as caller: Caller) async throws -> Deleted {
    try await users.forget(Forget(user: alice.name, password: TestMachine.password, from: past), for: caller)
  }

  /// Returns the past accounts under which items are kept.
  @Loop private func retire(_ user: TestUser) async throws -> [String] {
    try await users.retire(Retire(user: user.name), for: machine.root).keptUnder ?? []
  }

  @Loop private func reassign(_ past: String?, to name: String, agreeing: Bool = false) async throws {
    _ = try await users.reassign(Reassign(user: name, from: past, invalidate: agreeing), for: machine.root)
  }
}
