import BiodAuthCore
import BiodEventLoop
import BiodProtocol
import BiodSSH
import BiodSodium
import Testing

@testable import BiodAuthorization

@Suite(OnLoop()) struct SSHKeyTests {
  let machine: TestMachine
  let alice: TestUser
  let bob: TestUser

  @Loop init() async throws {
    machine = try await TestMachine()
    (alice, bob) = machine.users
  }

  @Test @Loop func theAgentOffersOnlyTheCallersUsableSSHKeys() async throws {
    try await alice.createKey("app")
    try await alice.createKey("github", for: .ssh)
    try await alice.createKey("lost", for: .ssh, policy: .finger)
    try await machine.enroll(.leftThumb, of: alice.name, as: "thumb")
    #expect(try await sshKeys.identities(of: alice.caller).map(\.name) == ["github"])
    #expect(try await sshKeys.identities(of: bob.caller).isEmpty)
  }

  @Test @Loop func eachSignatureTakesATouchThatSaysWhetherItWasForwarded() async throws {
    let key = try #require(PublicKey(jwk: try await alice.createKey("github", for: .ssh).jwk))
    for isForwarded in [false, true] {
      #expect(key.verifies(try await sign(with: key, as: alice, isForwarded: isForwarded), of: [1, 2, 3]))
    }
    let actions = ["use the ssh key github", "use the ssh key github, forwarded from another machine"]
    #expect(alice.takeShown().map(\.action) == actions)
    #expect(try alice.count(of: "ssh_signed") == 2)
  }

  @Test @Loop func itSignsWithNeitherAKeyForStatementsNorAnotherUsers() async throws {
    let device = try #require(PublicKey(jwk: try await alice.keys()[0].jwk))
    let alices = try #require(PublicKey(jwk: try await alice.createKey("github", for: .ssh).jwk))
    #expect(await kind { try await sign(with: device, as: alice) } == .notFound)
    #expect(await kind { try await sign(with: alices, as: bob) } == .notFound)
    #expect(alice.takeShown().isEmpty && bob.takeShown().isEmpty)
  }

  @Loop private var sshKeys: SSHKeys { machine.authority.sshKeys }

  @Loop private func sign(with key: PublicKey, as user: TestUser, isForwarded: Bool = false) async throws
    -> [UInt8]
  {
    let ssh = machine.caller(user.name, over: .ssh)
    if isForwarded { ssh.markForwarded() }
    return try await user.touching(as: ssh) {
      try await sshKeys.sign([1, 2, 3], with: SSHPublicKey(key).blob, flags: 0, from: $0, use: SSHUse())
    }.suffix(64)
  }
}
