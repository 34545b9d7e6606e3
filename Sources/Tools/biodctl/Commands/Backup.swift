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
      to open. Whoever has the file can guess at its passphrase without limit, so a guessable one is refused. The
      file belongs to whoever ran sudo. It asks before it replaces a file, unless you say --yes. Once it is saved,
      the master key moves into the TPM.
      """,
    examples: ["sudo biodctl backup /media/stick/biod.backup"], operands: 1...1, flags: ["yes"]
  ) { run in
    let path = run.options.operands[0]
    try run.refuseUser()
    let status = try run.call(GetStatus(user: nil))
    guard !status.changesNeedPassword else {
      throw Refusal(.permissionDenied, "Only root can make a backup. Use sudo.")
    }
    guard !["", "-"].contains(path) else {
      throw Refusal(.invalidInput, "A backup goes to a file. Name one.")
    }
    if let folder = status.stateFolder, Files.isPath(path, inside: folder) {
      throw Refusal(
        .invalidInput, "A backup cannot lie in \(folder), among the store's own files. Choose another place.")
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
      if run.isInteractive {
        say("Use four or more unrelated words, or write down and type: \(SaveBackup.randomPassphrase())")
      }
      saved = try run.withThreeTries(after: .weakPasscode) {
        let passphrase = try run.newPassphrase()
        return try Files.replace(path) { file in
          Invocation.uidBehindRoot.map(file.give)
          return try BackupRelay(file: file, run: run).saving(SaveBackup(passphrase: passphrase))
        }
      }
    } catch let error as SystemError {
      throw Refusal(.permissionDenied, "The backup was not saved: \(error). Choose another place for it.")
    }
    let news = try run.confirmSaved(saved.keyID, backup: saved.backup)
    try run.finish(["saved": path], ["Saved the backup in \(path)."] + news)
  }

  static let restore = Command(
    name: "restore", syntax: "[FILE] [--undo] [--yes]", summary: "Replace everything by a backup, or go back",
    details: """
      If the store holds anything, it names that and asks first, unless you say --yes, and keeps that store aside.
      Each user's things go to the account of the same name, whatever its uid. It says which fingers must be
      enrolled again. --undo goes back to the store that was last kept aside, or to the one in the folder FILE.
      It exits with 0 only if the store was replaced.
      """,
    examples: ["sudo biodctl restore /media/stick/biod.backup", "sudo biodctl restore --undo"],
    operands: 0...1,
    flags: ["yes", "undo"]
  ) { run in
    let (path, isUndoing) = (run.options.operands.first, run.options.has("undo"))
    try run.refuseUser()
    let restored: RestoredBackup
    if isUndoing {
      restored = try run.replacingStore { try run.call(UndoRestore(folder: path, invalidate: $0)) }
    } else if let path {
      restored = try run.restoreBackup(at: path)
    } else {
      throw Refusal(.invalidInput, "Name the backup: sudo biodctl restore FILE")
    }
    if let trouble = restored.trouble {
      say("The store was replaced, but then: \(trouble)")
    }
    var fingers: [UnusableFinger] = []
    do { fingers = try run.call(ListUnusableFingers()).fingers } catch {
      say("The fingers could not be checked against the readers: \(error)")
    }
    try run.finish(
      RestoreReport(users: restored.users, keptAside: restored.keptAside, enrolAgain: fingers),
      [isUndoing ? "Went back to the earlier store." : "Restored the backup."]
        + restored.users.compactMap(\.news)
        + (restored.keptAside.map {
          ["The store that was here is kept in \($0).", "To go back to it: sudo biodctl restore --undo"]
        } ?? [])
        + advice(on: fingers))
  }

  private static func advice(on fingers: [UnusableFinger]) -> [String] {
    guard !fingers.isEmpty else { return [] }
    return ["These fingers must be enrolled again, each with biodctl enroll FINGER:"]
      + fingers.map { "  \($0.user) \($0.finger.rawValue): \($0.reason)" }
      + ["That invalidates keys and secrets with the finger policy. They work only where the old prints do."]
  }
}

extension RestoredUser {
  fileprivate var news: String? {
    if hasGone == true {
      return "The account \(name) went after this backup, so nobody gets its things until: "
        + "sudo biodctl reassign NAME [--keep-fingers]"
    }
    guard let uid else {
      return oldUID.map { _ in
        "There is no account \(name) here. Make it, and then see: sudo biodctl doctor --user \(name)"
      }
    }
    return uid == oldUID ? nil : "\(name) has the uid \(uid) here, and everything of theirs has moved to it."
  }
}

extension Invocation {
  fileprivate func refuseUser() throws {
    guard user == nil else {
      throw Refusal(.invalidInput, "A backup holds every user's things. Leave out --user.")
    }
  }

  fileprivate func restoreBackup(at path: String) throws -> RestoredBackup {
    do {
      let relay = BackupRelay(file: try Files.open(path), run: self)
      guard FileFacts(relay.file)?.isRegular == true else {
        throw Refusal(.invalidInput, "A backup must be an ordinary file, not a folder, pipe or device.")
      }
      return try replacingStore { invalidate in
        // The daemon asks for the passphrase last, once nothing else stands in the way.
        do {
          return try relay.sending(RestoreBackup(passphrase: nil, invalidate: invalidate))
        } catch let refusal as Refusal where refusal.kind == .passwordRequired {
          return try relay.sending(
            RestoreBackup(passphrase: requireSecret("Passphrase"), invalidate: invalidate))
        }
      }
    } catch let error as SystemError {
      throw Refusal(.notFound, "\(error). As root, name the file that biodctl backup wrote.")
    }
  }

  /// A daemon that dies cannot say which store it has left, but the database is then the same file or another.
  fileprivate func replacingStore(_ attempt: (_ isAgreed: Bool) throws -> RestoredBackup) throws
    -> RestoredBackup
  {
    let folder = try? call(GetStatus(user: nil)).stateFolder
    func database() -> FileFacts.Identity? { folder.flatMap { FileFacts(path: $0 + "/biod.db")?.identity } }
    let before = database()
    do {
      return try invalidating(attempt)
    } catch let refusal as Refusal where refusal.kind == .unavailable {
      guard let folder, let now = database(), now != before else { throw refusal }
      try? Files.flush(folder)
      return RestoredBackup(users: [], trouble: refusal.description)
    }
  }

  /// At a terminal it is typed twice.
  fileprivate func newPassphrase() throws -> String {
    let passphrase = try requireSecret("Passphrase for the backup")
    guard !passphrase.isEmpty else {
      throw Refusal(.invalidInput, "The passphrase is empty, so nothing was saved. Choose one.")
    }
    guard try !isInteractive || requireSecret("Repeat it") == passphrase else {
      throw Refusal(.weakPasscode, "The passphrases do not match, so nothing was saved. Try again.")
    }
    return passphrase
  }
}
