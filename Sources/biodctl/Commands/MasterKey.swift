import BiodProtocol
import Console
import Posix

extension Command {
  static let rotateMasterKey = Command(
    name: "rotate-master-key", summary: "Seal everything under a new master key",
    details:
      "Users notice nothing, and it is safe to interrupt. A recovery key saved before it no longer works.",
    examples: ["sudo biodctl rotate-master-key"]
  ) { run in
    try run.call(RotateMasterKey())
    try run.finish(
      ["rotated": true], ["Rotated. Save the new recovery key: sudo biodctl recovery-key save FILE"])
  }

  static let recoveryKeySave = Command(
    name: "recovery-key save", syntax: "[FILE]", summary: "Save the master key, in case the TPM loses it",
    details: """
      With no FILE it is printed. Together with a copy of the store it gives up every key and secret, so
      keep it away from this machine and from its backups.
      """,
    examples: ["sudo biodctl recovery-key save /media/stick/biod.key"], operands: 0...1
  ) { run in
    let recovery = try run.call(GetRecoveryKey())
    guard let path = run.options.operands.first else { return try run.finish(recovery, [recovery.key]) }
    do { try Files.create(path, holding: Array("\(recovery.key)\n".utf8)) } catch {
      throw Refusal(.permissionDenied, "\(error). Name a new file, in a folder that exists.")
    }
    try run.finish(["saved": path], ["Saved the recovery key in \(path)."])
  }

  static let recoveryKeyRestore = Command(
    name: "recovery-key restore", syntax: "[FILE]",
    summary: "Open the store with a saved key, and seal that anew",
    details: "With no FILE it is read from standard input.",
    examples: ["sudo biodctl recovery-key restore /media/stick/biod.key"], operands: 0...1
  ) { run in
    let key: String
    do { key = try run.options.operands.first.map(Files.text) ?? run.requireSecret("Recovery key") } catch let
      error as SystemError
    {
      throw Refusal(.notFound, "\(error). Name the file that recovery-key save wrote.")
    }
    try run.call(RestoreRecoveryKey(key: key))
    try run.finish(["restored": true], ["Restored. Fingers, keys and secrets work again."])
  }
}
