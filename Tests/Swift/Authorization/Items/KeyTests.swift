import BiodAuthCore
import BiodBase64
import BiodEventLoop
import BiodProtocol
import BiodSodium
import Testing

@testable import BiodAuthorization

@Suite(OnLoop()) struct KeyTests {
  let machine: TestMachine
  let alice: TestUser
  let bob: TestUser

  @Loop init() async throws {
    machine = try await TestMachine()
    (alice, bob) = machine.users
  }

  @Test @Loop func aStatementIsByTheKeyThatWasShownAndSaysHowTheUserWasChecked() async throws {
    let key = try #require(PublicKey(jwk: try await alice.createKey("bank").jwk))
    for (proof, method) in [(Proof.finger, AuthMethod.finger), (.rightPassword, .password)] {
      let statement = try Statement(
        verifying: await sign(with: "bank", by: proof), with: key, audience: "app")
      #expect(statement.nonce == "n" && statement.amr == [method])
    }
    #expect(alice.takeShown().map(\.action) == ["sign in to app with the key bank"])
  }

  @Test @Loop func aFingerKeySignsOnlyForAFingerAndCannotBeMadeWithoutOne() async throws {
    try await alice.createKey("bank", policy: .finger)
    #expect(await kind { try await sign(with: "bank", by: .rightPassword) } == .fingerOnly)
    try await bob.deleteFinger()
    #expect(await kind { try await bob.createKey("bank", policy: .finger) } == .notEnrolled)
  }

  @Test @Loop func whatCannotBeIsRefusedBeforeAnyoneIsAsked() async throws {
    try await alice.createKey("github", for: .ssh)
    #expect(await kind { try await alice.createKey("github") } == .alreadyExists)
    #expect(await kind { try await alice.createKey("new", policy: .open) } == .invalidInput)
    #expect(await kind { try await alice.createKey("new", reuse: 28801) } == .invalidInput)
    #expect(await kind { try await sign(with: "github") } == .permissionDenied)
    #expect(await kind { try await sign(with: "missing") } == .notFound)
    for audience in ["", String(repeating: "a", count: 1025)] {
      #expect(await kind { try await sign(with: "device", for: audience) } == .invalidInput)
    }
    #expect(alice.takeShown().isEmpty)
  }

  @Test @Loop func theDeviceKeyCannotBeMadeChangedOrDeleted() async throws {
    try await alice.createKey("app")
    #expect(await kind { try await alice.createKey("device") } == .permissionDenied)
    #expect(await kind { try await rename("device", to: "other") } == .permissionDenied)
    #expect(await kind { try await rename("app", to: "device") } == .permissionDenied)
    #expect(await kind { try await setReuse(1, of: "device") } == .permissionDenied)
    #expect(await kind { try await delete("device", by: .rightPassword) } == .permissionDenied)
  }

  @Test @Loop func renamingReplacesNoKeyAndRevivesNone() async throws {
    let key = try await alice.createKey("bank", policy: .finger)
    try await alice.createKey("app")
    #expect(await kind { try await rename("bank", to: "app") } == .alreadyExists)
    #expect(await kind { try await rename("missing", to: "new") } == .notFound)
    try await machine.enroll(.leftThumb, of: alice.name, as: "thumb")
    let renamed = try await rename("bank", to: "old")
    #expect(renamed.pem == key.pem && !renamed.usable)
  }

  @Test @Loop func deletingTakesWhatUsingTakesOrThePassword() async throws {
    try await alice.setPasscode()
    for name in ["one", "two"] { try await alice.createKey(name, policy: .finger) }
    #expect(await kind { try await delete("one", by: .rightPasscode) } == .fingerOnly)
    try await delete("one", by: .rightPassword)
    try await delete("two")
    #expect(alice.takeShown().map(\.action) == ["delete the key two"])
    #expect(try await alice.keys().map(\.name) == ["device"])
  }

  @Test @Loop func aTouchNeitherDeletesNorUsesAKeyThatTookTheNameMeanwhile() async throws {
    for name in ["one", "two"] { try await alice.createKey(name) }
    alice.beforeTouch = {
      for (old, new) in [("one", "aside"), ("two", "one"), ("aside", "two")] {
        try await rename(old, to: new)
      }
    }
    #expect(await kind { try await delete("one") } == .notFound)
    #expect(await kind { try await sign(with: "one") } == .notFound)
    #expect(try await alice.keys().map(\.name) == ["device", "one", "two"])
  }

  @Test @Loop func aLongerWindowTakesWhatUsingTheKeyTakesAndAShorterNothing() async throws {
    try await alice.createKey("bank", policy: .finger, reuse: 100)
    #expect(await kind { try await setReuse(200, of: "bank", by: .rightPassword) } == .fingerOnly)
    #expect(try await setReuse(200, of: "bank") == 200)
    #expect(try await setReuse(199, of: "bank") == 199)
    #expect(alice.takeShown().map(\.action) == ["let one approval of the key bank last 200 seconds"])
  }

  @Test @Loop func aKeyIsImportedOnceAndForSSH() async throws {
    let seed = Base64.standard.encode([UInt8](repeating: 1, count: 32))
    #expect(try await importKey("work", seed: seed).purpose == .ssh)
    #expect(await kind { try await importKey("twin", seed: seed) } == .alreadyExists)
    for wrong in ["AAAA", "not base64"] {
      #expect(await kind { try await importKey("other", seed: wrong) } == .invalidInput)
    }
  }

  @Loop private var keys: Keys { machine.authority.keys }

  @Loop private func sign(with key: String, by proof: Proof? = nil, for audience: String = "app") async throws
    -> String
  {
    let call = Sign(user: nil, proof: proof, reason: nil, key: key, audience: audience, nonce: "n")
    return try await alice.touching { try await keys.sign(call, for: $0).statement }
  }

  @discardableResult
  @Loop private func rename(_ key: String, to name: String) async throws -> KeyInfo {
    try await keys.renameKey(RenameKey(user: nil, key: key, newName: name), for: alice.caller).key
  }

  @Loop private func delete(_ key: String, by proof: Proof? = nil) async throws {
    try await alice.touching {
      try await keys.deleteKey(DeleteKey(user: nil, proof: proof, key: key), for: $0)
    }
  }

  @Loop private func setReuse(_ seconds: Int, of key: String, by proof: Proof? = nil) async throws -> Int {
    let call = SetKey(user: nil, proof: proof, key: key, reuse: seconds, certificate: nil)
    return try await alice.touching { try await keys.setKey(call, for: $0).key.reuse }
  }

  @Loop private func importKey(_ name: String, seed: String) async throws -> KeyInfo {
    var call = ImportKey(user: nil, key: name, policy: nil, reuse: nil)
    call.seed = seed
    return try await keys.importKey(call, for: alice.caller).key
  }
}
