import BiodAccounts
import BiodAuthCore
import BiodConsole
import BiodPosix
import BiodReports
import BiodWeb

// The operator's commands.
extension Command {
  static let accountList = Command(
    name: "account list", summary: "List the accounts", examples: ["biod-server account list --json"]
  ) { run in
    let accounts = try run.open()
    try run.list { (account: AccountSummary) in
      let notes = [
        "made \(account.created.prefix(10))", account.user?.lastSignIn.map { "signed in \($0.prefix(10))" },
        account.locked ? "locked" : nil,
        account.user == nil ? "ALTERED" : account.user?.verified == false ? "unverified" : nil,
      ]
      return
        ("\(account.id)  \((account.user?.email ?? "-").padded(to: 32))\((account.user?.name ?? "").padded(to: 24))"
        + notes.compactMap { $0 }.joined(separator: ", ")).trimmed
    } pages: { (after: String?) in
      let page = try accounts.list(after: after)
      return (page, page.count == Accounts.pageSize ? page.last?.id : nil)
    }
  }

  static let accountInvite = Command(
    name: "account invite", syntax: "EMAIL [--withdraw]",
    summary: "Let someone register, and mail them a link",
    details:
      "For seven days they can register by that link, or through a provider that vouches for the email.",
    examples: ["biod-server account invite ada@example.com"], operands: 1...1, flags: ["withdraw"]
  ) { run in
    let (accounts, email) = (try run.open(), run.options.operands[0].trimmed)
    guard run.options.has("withdraw") else {
      try accounts.invite(email)
      return try run.finish(["invited": email], ["Invited \(email). A running server sends the mail."])
    }
    try accounts.withdrawInvitation(email)
    try run.finish(["withdrawn": email], ["Withdrew the invitation of \(email)."])
  }

  static let accountLock = change(
    "lock", "Stop an account from signing in, and end its sessions", done: "Locked"
  ) { try $1.lock($2) }

  static let accountUnlock = change(
    "unlock", "Let an account sign in again, also after too many wrong passwords", done: "Unlocked"
  ) { try $1.unlock($2) }

  static let accountDelete = change(
    "delete", "Delete an account for good, and erase the details of its audit entries", done: "Deleted",
    asks: true
  ) { run, accounts, id in
    try run.confirm("Delete the account \(run.options.operands[0]) for good?")
    try accounts.delete(id)
  }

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
    query.user = try run.user.map { try $0.contains("@") ? accounts.find($0) : $0.trimmed.lowercased() }
    func page(after: Int64?) throws -> [AuditEvent] {
      query.after = after
      return try accounts.audit(query)
    }
    try run.listAudit(asJSON: { AuditPage(try page(after: $0)) }, asText: { AuditLines(try page(after: $0)) })
  }

  static let auditVerify = Command(
    name: "audit verify", summary: "Check that the audit log has not been altered",
    examples: ["biod-server audit verify"]
  ) { run in
    let display = ProgressDisplay()
    let entries = try run.open().verifyAudit { done, total in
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
    let count = try run.open().pruneAudit()
    try run.finish(["pruned": count], ["Removed \(count) entries."])
  }

  static let rotateMasterKey = Command(
    name: "rotate-master-key", summary: "Seal everything under a new master key",
    details: """
      Sessions go on, and an interruption loses nothing. Instances with another state folder refuse requests
      until you copy the new master.key there; they need no restart.
      """, examples: ["biod-server rotate-master-key"]
  ) { run in
    try run.open().rotateMasterKey()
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
    let start = try run.open().rotateSigningKey(revoking: run.options.has("revoke")).universal
    try run.finish(["signsFrom": start], ["Rotated. Every instance signs with the new key from \(start)."])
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
    let settings = try ServerSettings(path: run.options["config"])
    let storage = Storage(folder: run.stateFolder, postgresURL: try settings.postgresURL())
    try Files.create(folder: target, holding: Storage.backupFiles) { draft in
      try ThisProcess.asOwner(of: run.stateFolder, taking: draft) { try storage.backUp(settings, to: draft) }
    }
    try run.finish(["backup": target], ["Saved the database and its key in \(target)."])
  }

  private static func change(
    _ verb: String, _ summary: String, done: String, asks: Bool = false,
    _ work: @escaping @Sendable (Invocation, Accounts, _ id: String) throws -> Void
  ) -> Command {
    Command(
      name: "account \(verb)", syntax: "EMAIL_OR_ID" + (asks ? " [--yes]" : ""), summary: summary,
      examples: ["biod-server account \(verb) ada@example.com"], operands: 1...1, flags: asks ? ["yes"] : []
    ) { run in
      let accounts = try run.open()
      let id = try accounts.find(run.options.operands[0], orDeleted: verb == "delete")
      try work(run, accounts, id)
      try run.finish(
        [done.lowercased(): id],
        [
          "\(done) \(run.options.operands[0].contains("@") ? "\(run.options.operands[0]), whose id is " : "")\(id)."
        ])
    }
  }
}

extension Invocation {
  fileprivate func open() throws -> Accounts {
    let settings = try ServerSettings(path: options["config"])
    try ThisProcess.becomeOwner(of: stateFolder)
    return try Storage(folder: stateFolder, postgresURL: try settings.postgresURL()).openExisting(settings)
  }
}
