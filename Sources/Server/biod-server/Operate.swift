import BiodAccounts
import BiodAuthCore
import BiodConsole
import BiodPosix
import BiodReports
import BiodWeb

// The operator's commands for the log, the keys and backups.
extension Command {
  static let audit = Command(
    name: "audit", syntax: "[--user EMAIL_OR_ID] [--type TYPE] [--since DATE] [--until DATE]",
    summary: "Show what happened, oldest first", details: Invocation.dateHelp,
    examples: [
      "biod-server audit --user ada@example.com --since 2026-03-01",
      "biod-server audit --type invalid_password --json",
    ],
    valued: ["user", "type", "since", "until"]
  ) { run in
    var query = AuditQuery()
    (query.since, query.until) = (try run.span("since")?.lowerBound, try run.span("until")?.upperBound)
    query.type = try run.options["type"].map(AuditType.init(typed:))
    let accounts = try run.open()
    // A deleted account's entries are found by its id.
    query.user = try run.user.map {
      try $0.contains("@") ? accounts.management.findAccount($0) : $0.trimmed.lowercased()
    }
    func page(after: Int64?) throws -> [AuditEvent] {
      query.after = after
      return try accounts.audit.events(matching: query)
    }
    try run.listAudit(asJSON: { AuditPage(try page(after: $0)) }, asText: { AuditLines(try page(after: $0)) })
  }

  static let auditVerify = Command(
    name: "audit verify", summary: "Check that the audit log has not been altered",
    examples: ["biod-server audit verify"]
  ) { run in
    let display = ProgressDisplay()
    let entries = try run.open().audit.verifyLog { done, total in
      if Descriptor.errors.isTerminal {
        display.show("entries checked", done: Int(done), of: Int(total))
      }
    }
    display.finish()
    try run.finish(AuditCheck(entries: entries), ["The audit log is intact: \(entries) entries."])
  }

  static let auditPrune = Command(
    name: "audit prune", summary: "Remove the audit entries that are older than audit-days",
    details: "A server does this by itself, once it has run for an hour.",
    examples: ["biod-server audit prune"]
  ) { run in
    let count = try run.open().audit.pruneLog()
    try run.finish(["pruned": count], ["Removed \(count) entries."])
  }

  static let rotateMasterKey = Command(
    name: "rotate-master-key", summary: "Seal everything under a new master key",
    details: """
      Sessions go on, and an interruption loses nothing. Instances with another state folder refuse requests
      until you copy the new master.key there; they need no restart.
      """, examples: ["biod-server rotate-master-key"]
  ) { run in
    try run.open().rotation.rotateMasterKey()
    try run.finish(
      ["rotated": true], ["Rotated. Copy \(run.stateFolder)/master.key to every other instance."])
  }

  static let rotateSigningKey = Command(
    name: "rotate-signing-key", syntax: "[--revoke]", summary: "Replace the key that signs JWTs",
    details: """
      The new key is published now, and signs from ten minutes on, so that no valid token fails. If the key has
      leaked, --revoke replaces it at once: its tokens fail as soon as a backend fetches the keys again.
      """, examples: ["biod-server rotate-signing-key"], flags: ["revoke"]
  ) { run in
    let start = try run.open().rotation.rotateSigningKey(revoking: run.options.has("revoke")).universal
    try run.finish(["signsFrom": start], ["Rotated. Every instance signs with the new key from \(start)."])
  }

  static let adoptBackup = Command(
    name: "adopt-backup", summary: "Open a restored database with a master key that has been rotated since",
    details: """
      master.key keeps the earlier keys. This finds the one that the database is under, and seals everything under
      a new key. With SQLite, a server does so as it starts.
      """, examples: ["biod-server adopt-backup"]
  ) { run in
    let storage = try run.storage()
    try ThisProcess.becomeOwner(of: run.stateFolder)
    let isAdopted = try storage.adoptBackup()
    try run.finish(
      ["adopted": isAdopted],
      [
        isAdopted
          ? "Adopted, under a new key. Copy \(run.stateFolder)/master.key to every other instance."
          : "The database is under the present key already."
      ])
  }

  static let backup = Command(
    name: "backup", syntax: "DIR", summary: "Save the database and its key in a new folder",
    details: """
      From SQLite, DIR is a state folder as it stands. From PostgreSQL it holds a file for pg_restore. Whoever
      has both the database and master.key can read everything, so store them apart.
      """, examples: ["biod-server backup /var/backups/accounts-2026-03-01"], operands: 1...1
  ) { run in
    let target = run.options.operands[0]
    guard !target.isEmpty else { throw Refusal(.invalidInput, "Name a new folder.") }
    Files.removeIfEmpty(folder: target)
    guard !Files.exists(target) else {
      throw Refusal(.alreadyExists, "\(target) exists already. Name a new folder.")
    }
    let storage = try run.storage()
    try Files.create(folder: target, holding: Storage.backupFiles) { draft in
      try ThisProcess.asOwner(of: run.stateFolder, taking: draft) { try storage.backUp(to: draft) }
    }
    try run.finish(["backup": target], ["Saved the database and its key in \(target)."])
  }
}

extension Invocation {
  /// The settings are read first, since only root may be able to.
  func storage() throws -> Storage {
    let settings = try ServerSettings(path: options["config"])
    return try Storage(
      folder: stateFolder, postgresURL: settings.postgresURL(), policy: settings.policy(origins: []))
  }

  func open() throws -> Accounts {
    let storage = try storage()
    try ThisProcess.becomeOwner(of: stateFolder)
    return try storage.openExisting()
  }
}
