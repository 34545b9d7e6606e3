import BiodAuthCore
import BiodEventLoop
import BiodProtocol
import BiodSodium

/// Seals the store under a new master key.
@Loop package struct KeyRotation {
  private let store: Store
  private let keyFile: MasterKeyFile

  package init(of store: Store, in keyFile: MasterKeyFile) { (self.store, self.keyFile) = (store, keyFile) }

  /// Logins go on throughout. If this is cancelled once the key has changed, `Upkeep` does the rest.
  package func run(for root: Administrator) async throws {
    var told = ContinuousClock.now
    func working() {
      guard told + .seconds(1) < .now else { return }
      told = .now
      root.report(RequestProgress(.advice, Phrase(verbatim: "Still sealing the store under the new key")))
    }
    try await keyFile.gate.pass {
      try await requireSoundIndex()
      try await resealRecords(working: working)
      while try store.audit.isDigestBehind(), try await keyFile.database.inBackground(store.audit.digestPage)
      {
        working()
      }
      try await keyFile.freeNextFile(of: store)
      let key = MasterKey()
      try await keyFile.write(key, to: .next, intoTPM: keyFile.isInTPM, orElseFail: true)
      do {
        try changeKey(to: key, for: root)
        try await resealRecords(working: working)
      } catch  where store.key.id == key.id {
        throw Refusal(
          .unavailable,
          "The master key has changed, so the key that you saved is now old. But the rotation stopped early: "
            + "\(error is Refusal ? "\(error)" : "\(error). Check its disk.") Once that is mended biod finishes it, and you can run: "
            + "sudo biodctl recovery-key save FILE")
      }
    }
  }

  private func changeKey(to key: MasterKey, for root: Administrator) throws {
    do {
      defer { keyFile.adopt(key, in: store) }  // An error may come after the commit.
      try store.beginRotation(to: key) {
        try root.record(.masterKeyRotated, in: store)
        if keyFile.isInTPM { try store.keepRecoverable(key) }
        return false
      }
    }
    try keyFile.promoteNext()
    if store.previousKey == nil { try? store.flushToMainFile() }  // The log holds boxes under the old key.
  }

  /// Finishes a rotation that was interrupted after it had changed the key.
  func finish() async throws {
    try await keyFile.gate.pass {
      try await requireSoundIndex()
      try await resealRecords {}
    }
  }

  private func resealRecords(working: () -> Void) async throws {
    guard store.previousKey != nil else { return }
    while store.previousKey != nil {
      try await keyFile.database.inBackground { try store.continueRotation() }
      working()
    }
    try store.endRotation()
  }

  private func requireSoundIndex() async throws {
    try keyFile.database.requireInPlace()
    try await keyFile.database.onOwnConnection { try SealedStore($0).requireSoundIndex() }
  }
}
