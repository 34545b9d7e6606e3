import BiodConsole
import BiodDaemonConsole
import BiodPosix
import BiodProtocol

extension Command {
  private struct RestoreReport: Encodable {
    let users: [RestoredUser]
    let keptAside: String?
    let enrolAgain: [UnusableFinger]
  }

  static let backup = Command(
    name: "backup", syntax: "FILE [--yes]", summary: "Save everything in one file, under a passphrase",
    details: """
      It holds every user's fingers, passcode, keys, passkeys and secrets, and the audit log, and needs no TPM
      to open. Choose a long passphrase: whoever has the file can guess at it without limit. It asks before it
      replaces a file, unless you say --yes. Once it is saved, the master key moves into the TPM.
      """,
    examples: ["sudo biodctl backup /media/stick/biod.backup"], operands: 1...1, flags: ["yes"]
  ) { run in
    let path = run.options.operands[0]
    guard try !run.call(GetStatus(user: nil)).changesNeedPassword else {
      throw Refusal(.permissionDenied, "Only root can make a backup. Use sudo.")
    }
    guard !["", "-"].contains(path) else {
      throw Refusal(.invalidInput, "A backup goes to a file. Name one.")
    }
    if let old = FileFacts(path: path) {
      guard old.isRegular else {
        throw Refusal(.invalidInput, "\(path) is a folder or a device. Name a file.")
      }
      try run.confirm("Replace \(path)?")
    }
    let saved: SavedBackup
    do {
      // So that a wrong path is found before the passphrase is typed.
      try Files.flush(Files.folder(of: path))
      let passphrase = try run.newPassphrase()
      saved = try Files.replace(path) { try run.call(SaveBackup(passphrase: passphrase), with: $0) }
    } catch let error as SystemError {
      throw Refusal(.permissionDenied, "The backup was not saved: \(error). Choose another place for it.")
    }
    let news = try run.confirmSaved(saved.keyID)
    try run.finish(["saved": path], ["Saved the backup in \(path)."] + news)
  }

  static let restore = Command(
    name: "restore", syntax: "FILE [--yes]", summary: "Replace everything by a backup",
    details: """
      If the store holds anything, it asks first, unless you say --yes, and keeps that store aside. Each user's
      things go to the account of the same name, whatever its uid. It says which fingers must be enrolled again.
      """,
    examples: ["sudo biodctl restore /media/stick/biod.backup"], operands: 1...1, flags: ["yes"]
  ) { run in
    let file: Descriptor
    do { file = try Files.open(run.options.operands[0]) } catch {
      throw Refusal(.notFound, "\(error). As root, name the file that biodctl backup wrote.")
    }
    let restored = try run.invalidating { invalidate in
      // The daemon asks for the passphrase last, once nothing else stands in the way.
      do { return try run.call(RestoreBackup(passphrase: nil, invalidate: invalidate), with: file) } catch let
        refusal as Refusal
        where refusal.kind == .passwordRequired
      {
        return try run.call(
          RestoreBackup(passphrase: run.requireSecret("Passphrase"), invalidate: invalidate), with: file)
      }
    }
    var fingers: [UnusableFinger] = []
    do { fingers = try run.call(ListUnusableFingers()).fingers } catch {
      Descriptor.errors.show(
        "The fingers could not be checked against the readers: \(error)".printable + "\n")
    }
    try run.finish(
      RestoreReport(users: restored.users, keptAside: restored.keptAside, enrolAgain: fingers),
      ["Restored the backup."] + restored.users.compactMap(\.news)
        + (restored.keptAside.map { ["The store that was here is kept in \($0)."] } ?? [])
        + advice(on: fingers))
  }

  private static func advice(on fingers: [UnusableFinger]) -> [String] {
    guard !fingers.isEmpty else { return [] }
    return ["These fingers must be enrolled again, with biodctl enroll:"]
      + fingers.map { "  \($0.user) \($0.finger.rawValue): \($0.reason)" }
      + ["That invalidates keys and secrets with the finger policy. To keep those, use the old reader."]
  }
}

extension RestoredUser {
  fileprivate var news: String? {
    guard let uid else {
      return oldUID.map { _ in
        "There is no account \(name) here. Make it, and then see: sudo biodctl doctor --user \(name)"
      }
    }
    return uid == oldUID ? nil : "\(name) has the uid \(uid) here, and everything of theirs has moved to it."
  }
}

extension Invocation {
  /// At a terminal it is typed twice.
  fileprivate func newPassphrase() throws -> String {
    let passphrase = try requireSecret("Passphrase for the backup")
    guard !passphrase.isEmpty else {
      throw Refusal(.invalidInput, "The passphrase is empty, so nothing was saved. Choose one.")
    }
    guard try !isInteractive || requireSecret("Repeat it") == passphrase else {
      throw Refusal(.permissionDenied, "The passphrases do not match, so nothing was saved. Try again.")
    }
    return passphrase
  }
}
