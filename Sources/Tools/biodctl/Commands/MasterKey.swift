import BiodConsole
import BiodDaemonConsole
import BiodPosix
import BiodProtocol

extension Command {
  static let rotateMasterKey = Command(
    name: "rotate-master-key", summary: "Seal everything under a new master key",
    details: """
      Users notice nothing, and it is safe to interrupt. Save a recovery key or a backup afterwards. The one
      that you saved before no longer opens the store, except while the new key is in the TPM and not yet saved.
      """,
    examples: ["sudo biodctl rotate-master-key"]
  ) { run in
    let isInTPM = try run.call(RotateMasterKey()).masterKey == "tpm"
    try run.finish(
      ["rotated": true],
      ["Rotated. Save the new recovery key: sudo biodctl recovery-key save FILE"]
        + (isInTPM ? ["Until then the old key still opens the store, so that you have a way back."] : []))
  }

  static let recoveryKeySave = Command(
    name: "recovery-key save", syntax: "[FILE]", summary: "Save the master key, in case the TPM loses it",
    details: """
      With no FILE it is printed. Together with a copy of the store it gives up every key and secret, so
      keep it away from this machine and from copies of its disk. Once it is saved, the key moves into the TPM.
      """,
    examples: ["sudo biodctl recovery-key save /media/stick/biod.key"], operands: 0...1
  ) { run in
    let recovery = try run.call(GetRecoveryKey())
    guard let path = run.options.operands.first else {
      try run.finish(["key": recovery.key], [recovery.key])
      for line in try run.confirmSaved(recovery.keyID) { say(line) }
      return
    }
    do {
      try Files.create(path, holding: Array("\(recovery.key)\n".utf8), for: Invocation.uidBehindRoot)
      try Files.flush(Files.folder(of: path))
    } catch {
      throw Refusal(.permissionDenied, "\(error). Name a new file, in a folder that exists.")
    }
    let news = try run.confirmSaved(recovery.keyID)
    try run.finish(["saved": path], ["Saved the recovery key in \(path)."] + news)
  }

  static let recoveryKeyRestore = Command(
    name: "recovery-key restore", syntax: "[FILE]",
    summary: "Open the store with a saved key, and seal that anew",
    details: """
      FILE is a recovery key, or a backup, of which only the key is used: what was stored since then stays.
      With no FILE the recovery key is read from standard input.
      """,
    examples: ["sudo biodctl recovery-key restore /media/stick/biod.key"], operands: 0...1
  ) { run in
    if let path = run.options.operands.first {
      let (file, start): (Descriptor, [UInt8])
      do {
        file = try Files.open(path)
        start = try file.read(exactly: 1024)
      } catch {
        throw Refusal(.notFound, "\(error). Name the file that recovery-key save or backup wrote.")
      }
      if start.starts(with: SaveBackup.heading.utf8) {
        _ = try BackupRelay(file: file, run: run).sending(
          RestoreKeyFromBackup(passphrase: run.requireSecret("Passphrase")))
      } else {
        try run.call(RestoreRecoveryKey(key: String(decoding: start, as: UTF8.self)))
      }
    } else {
      try run.call(RestoreRecoveryKey(key: run.requireSecret("Recovery key")))
    }
    let status = try? run.call(GetStatus(user: nil))
    try run.finish(
      ["restored": true],
      ["Restored. Fingers, keys and secrets work again."]
        + (status?.findings ?? []).filter { $0.subject == "master key" }.map(\.message.description))
  }
}

extension Invocation {
  /// Tells the daemon that its key is safely stored, and returns what there is to say of that.
  func confirmSaved(_ keyID: String, backup: Int64? = nil) throws -> [String] {
    try call(ConfirmKeySaved(keyID: keyID, backup: backup)).masterKey == "tpm"
      ? ["The master key is sealed by the TPM."] : []
  }

  /// Who gets a saved file, so that they can copy it elsewhere.
  static var uidBehindRoot: UInt32? { userBehindRoot.flatMap(SystemUser.uid) }
}
