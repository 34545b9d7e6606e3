import BiodCBOR
import BiodCTAP
import BiodEventLoop
import BiodProtocol
import Testing

@testable import BiodAuthorization

@Suite(OnLoop()) struct PasskeyManagementTests {
  let machine: TestMachine
  let alice: TestUser
  let here: Passkey
  let elsewhere: Passkey
  @Loop var management: PasskeyManagement { machine.authority.passkeyManagement }

  @Loop init() async throws {
    let machine = try await TestMachine()
    let alice = machine.users.alice
    (here, elsewhere) = (try await alice.makePasskey(), try await alice.makePasskey(at: "example.net"))
    (self.machine, self.alice) = (machine, alice)
  }

  @Test @Loop func theListTakesPresenceUnlessItIsEmpty() async throws {
    let (call, bob) = (ListPasskeys(user: nil, proof: nil), machine.users.bob)
    let own = try await alice.touching { try await management.listPasskeys(call, for: $0) }
    #expect(own.passkeys.count == 2 && alice.takeShown().map(\.action) == ["list your passkeys"])
    let others = try await bob.touching { try await management.listPasskeys(call, for: $0) }
    #expect(others.passkeys.isEmpty && bob.takeShown().isEmpty)
  }

  @Test @Loop func onlyItsOwnerDeletesOneAndAfterATouchThatNamesItsSite() async throws {
    let (call, bob) = (DeletePasskey(user: nil, proof: nil, id: here.name), machine.users.bob)
    #expect(
      await kind { try await bob.touching { try await management.deletePasskey(call, for: $0) } } == .notFound
    )
    try await alice.touching { try await management.deletePasskey(call, for: $0) }
    #expect(
      alice.takeShown().map(\.action) == ["delete a passkey for example.org"] && bob.takeShown().isEmpty)
    #expect(try await alice.passkeys() == ["alice at example.net"])
  }

  @Test @Loop func aClientSeesOnlyDiscoverablePasskeysThoughAllTakeRoom() async throws {
    try await alice.makePasskey(isDiscoverable: false)
    let grant = try await alice.grant(.manage, at: nil)
    let all = try await management.discoverablePasskeys(atSite: nil, with: grant, for: alice.browser)
    #expect(all.found.count == 2 && all.room == 1997)
    #expect(try await list(at: here.site, with: grant) == [here])
  }

  @Test @Loop func oneTouchAllowsSeveralChangesForFiveMinutes() async throws {
    let grant = try await alice.grant(.manage, at: nil)
    machine.clock.advance(seconds: 299)
    try await change(here, to: account(id: "alice", name: "renamed"), with: grant)
    try await change(elsewhere, to: nil, with: grant)
    #expect(try await status { try await change(elsewhere, to: nil, with: grant) } == .noCredentials)
    machine.clock.advance(seconds: 1)
    #expect(try await status { try await change(here, to: nil, with: grant) } == .invalidToken)
    #expect(try await alice.passkeys() == ["renamed at example.org"])
  }

  @Test @Loop func renamingCannotGiveAPasskeyToAnotherAccount() async throws {
    let (grant, other) = (try await alice.grant(.manage), try account(id: "other", name: "other"))
    #expect(try await status { try await change(here, to: other, with: grant) } == .invalidParameter)
  }

  @Test @Loop func aGrantForOneSiteNeitherListsNorChangesAnother() async throws {
    let grant = try await alice.grant(.manage)
    #expect(try await list(at: here.site, with: grant) == [here])
    for site in [nil, elsewhere.site] {
      #expect(try await status { try await list(at: site, with: grant) } == .invalidToken)
    }
    #expect(try await status { try await change(elsewhere, to: nil, with: grant) } == .invalidToken)
  }

  @Test @Loop func aGrantToSignInManagesNothing() async throws {
    let grant = try await alice.grant(.signIn)
    #expect(try await status { try await list(at: here.site, with: grant) } == .invalidToken)
    #expect(try await status { try await change(here, to: nil, with: grant) } == .invalidToken)
  }

  @Test @Loop func aResetTakesThePasswordAndLeavesOtherUsersPasskeys() async throws {
    let bob = machine.users.bob
    try await bob.makePasskey(for: "bob")
    try await alice.setPasscode()
    let reset = machine.start(alice.browser) { try await management.deleteAllPasskeys(for: $0) }
    let request = try await alice.waitingRequest()
    #expect(request.methods == [.password])
    #expect(await kind { try await alice.approve(request, by: .rightPasscode) } == .passwordOnly)
    try await alice.approve(request, by: .rightPassword)
    try await reset.result()
    #expect(try await alice.passkeys().isEmpty)
    #expect(try alice.count(of: "passkey_deleted") == 2)
    #expect(try await bob.passkeys() == ["bob at example.org"])
  }

  @Loop private func list(at site: Site?, with grant: PasskeyGrant) async throws -> [Passkey] {
    try await management.discoverablePasskeys(atSite: site?.hash, with: grant, for: alice.browser).found
  }

  @Loop private func change(_ passkey: Passkey, to account: SiteAccount?, with grant: PasskeyGrant)
    async throws
  {
    try await management.changePasskey(passkey.id, to: account, with: grant, for: alice.browser)
  }

  private func account(id: String, name: String) throws -> SiteAccount {
    try SiteAccount(Fields(.map(["id": .bytes(Array(id.utf8)), "name": .text(name)])))
  }
}
