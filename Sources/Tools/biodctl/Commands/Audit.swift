import BiodConsole
import BiodDaemonConsole
import BiodPosix
import BiodProtocol

extension Command {
  static let audit = Command(
    name: "audit", syntax: "[--type TYPE] [--since DATE] [--until DATE]",
    summary: "Show what happened, oldest first",
    details: Invocation.dateHelp + " Root sees every user's events.",
    examples: ["biodctl audit --since 2026-03-01", "sudo biodctl audit --type invalid_finger --json"],
    valued: ["type", "since", "until"]
  ) { run in
    let (since, until) = (try run.span("since")?.lowerBound, try run.span("until")?.upperBound)
    func query(after: Int64?) -> ReadAudit {
      ReadAudit(
        user: run.user, type: run.options["type"], since: since?.milliseconds, until: until?.milliseconds,
        after: after)
    }
    try run.listAudit(
      asJSON: { try run.call(query(after: $0)) }, asText: { try run.call(ReadAuditLines(query(after: $0))) })
  }

  static let auditPrune = Command(
    name: "audit prune", syntax: "[--before DATE] [--yes]", summary: "Remove old entries from the audit log",
    details: """
      It keeps the last 365 days on which biod was used, or as many as audit-days in biod.conf says. biod does
      that by itself too, but for an upgraded or restored log only once you have run this or set audit-days.
      With --before, it asks, and removes all that is older than DATE.
      """, examples: ["sudo biodctl audit prune", "sudo biodctl audit prune --before 2026-03-01"],
    flags: ["yes"], valued: ["before"]
  ) { run in
    guard run.options["user"] == nil else {
      throw Refusal(.invalidInput, "The log is pruned for all users together. Leave out --user.")
    }
    let before = try run.span("before")?.lowerBound
    // The daemon refuses a date that is yet to come.
    if let before, before <= .now() {
      try run.confirm("This removes every user's entries from before \(before.local). Go on?")
    }
    let cut = try run.call(PruneAudit(before: before?.milliseconds))
    try run.finish(cut, ["Removed \(cut.pruned) entries."])
  }

  static let auditVerify = Command(
    name: "audit verify", summary: "Check that the audit log has not been altered",
    examples: ["sudo biodctl audit verify"]
  ) { run in
    let check = try run.call(VerifyAudit())
    try run.finish(check, ["The audit log is intact: \(check.entries) entries."])
  }
}
