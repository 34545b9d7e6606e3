import BiodBase64
import BiodEventLoop
import BiodPosix
import BiodProtocol
import Testing

@testable import BiodAuthorization

@Suite(OnLoop()) struct RecoveryTests {
  let machine: TestMachine
  let alice: TestUser

  @Loop init() async throws {
    machine = try await TestMachine()
    alice = machine.users.alice
  }

  @Test @Loop func aRotationChangesTheKeyAndKeepsFingersAndItems() async throws {
    try await alice.setSecret("vault", policy: .finger)
    let old = try await recoveryKey()
    try await rotate()
    #expect(try await recoveryKey().key != old.key)
    #expect(try await alice.secret("vault") == "hunter2")
  }

  @Test @Loop func aKeyFromBeforeARotationCannotBeConfirmedAsSaved() async throws {
    let old = try await recoveryKey()
    try await rotate()
    #expect(await kind { try await confirm(old) } == .notFound)
    #expect(try !recovery.store.isKeySaved())
    try await confirm(recoveryKey())
    #expect(try recovery.store.isKeySaved())
  }

  @Test @Loop func givingOutTheRecoveryKeyIsAudited() async throws {
    _ = try await recoveryKey()
    #expect(try machine.events(of: "root") == ["recovery_key_saved"])
  }

  @Test @Loop func aLostKeyFileIsWrittenAgainOnlyByRootAndFromTheStoresOwnKey() async throws {
    let (saved, path) = (try await recoveryKey().key, machine.folder.path + "/master.key")
    try Files.removeTree(path)
    #expect(await kind { try await restore(saved, as: alice.caller) } == .permissionDenied)
    for wrong in ["not a key", Base64.standard.encode([UInt8](repeating: 1, count: 32))] {
      #expect(await kind { try await restore(wrong, as: machine.root) } == .permissionDenied)
    }
    #expect(!Files.exists(path))
    try await restore(saved, as: machine.root)
    #expect(Files.exists(path))
    try await alice.logIn()
  }

  @Test @Loop func noBackupIsWrittenUnderAGuessablePassphrase() async throws {
    let (call, file) = (SaveBackup(passphrase: "password1"), try Descriptor.inMemory(holding: []))
    #expect(await kind { try await recovery.saveBackup(call, to: file, for: machine.root) } == .weakPasscode)
    #expect(FileFacts(file)?.size == 0)
  }

  @Loop private var recovery: Recovery { machine.authority.recovery }

  @Loop private func recoveryKey() async throws -> RecoveryKey {
    try await recovery.getRecoveryKey(GetRecoveryKey(), for: machine.root)
  }

  @Loop private func rotate() async throws {
    _ = try await recovery.rotateMasterKey(RotateMasterKey(), for: machine.root)
  }

  @Loop private func confirm(_ key: RecoveryKey) async throws {
    _ = try await recovery.confirmKeySaved(ConfirmKeySaved(keyID: key.keyID), for: machine.root)
  }

  @Loop private func restore(_ key: String, as caller: Caller) async throws {
    _ = try await recovery.restoreKey(from: .recoveryKey(RestoreRecoveryKey(key: key)), for: caller)
  }
}
