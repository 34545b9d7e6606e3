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
    try run.list({ (entry: AuditEntry) in entry.line }) { (after: Int64?) in
      let page = try run.call(
        ReadAudit(
          user: run.user, type: run.options["type"], since: since?.milliseconds, until: until?.milliseconds,
          after: after))
      return (page.events, page.next)
    }
  }

  static let auditVerify = Command(
    name: "audit verify", summary: "Check that the audit log has not been altered",
    examples: ["sudo biodctl audit verify"]
  ) { run in
    let check = try run.call(VerifyAudit())
    try run.finish(check, ["The audit log is intact: \(check.entries) entries."])
  }
}
