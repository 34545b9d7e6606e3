import BiodProtocol
import Posix

extension Command {
  static let audit = Command(
    name: "audit", syntax: "[--type TYPE] [--since DATE] [--until DATE]",
    summary: "Show what happened, oldest first",
    details: """
      A DATE is 2026-03-01, or with a time, 2026-03-01T09:30; it is local unless it names a zone. Both ends
      are included. Root sees every user's events.
      """,
    examples: ["biodctl audit --since 2026-03-01", "sudo biodctl audit --type invalid_finger --json"],
    valued: ["type", "since", "until"]
  ) { run in
    let (since, until) = (try run.span("since")?.lowerBound, try run.span("until")?.upperBound)
    let isJSON = run.options.has("json")
    var after: Int64?
    var separator = "["
    // Each page is printed as it comes, so a long log needs no more memory than a short one.
    repeat {
      let page = try run.call(
        ReadAudit(
          user: run.user, type: run.options["type"], since: since?.milliseconds, until: until?.milliseconds,
          after: after))
      try run.print(
        page.events.map { event in
          defer { separator = "," }
          return isJSON ? try separator + run.json(event) : event.line
        })
      after = page.next
    } while after != nil
    if isJSON { try run.print([separator == "[" ? "[]" : "]"]) }
  }

  static let auditVerify = Command(
    name: "audit verify", summary: "Check that the audit log has not been altered",
    examples: ["sudo biodctl audit verify"]
  ) { run in
    let check = try run.call(VerifyAudit())
    try run.finish(check, ["The audit log is intact: \(check.entries) entries."])
  }
}

extension Invocation {
  fileprivate func span(_ option: String) throws -> ClosedRange<Timestamp>? {
    try options[option].map {
      guard let span = Timestamp.span($0) else {
        throw Refusal(.invalidInput, "--\(option) takes a date such as 2026-03-01 or 2026-03-01T09:30")
      }
      return span
    }
  }
}

extension AuditEntry {
  fileprivate var line: String {
    let when = Timestamp.span(time)?.lowerBound.local ?? time
    return
      "\(when)  \(user.padded(to: 10))\(type.padded(to: 19))\(device.isEmpty ? "" : device + ": ")\(detail ?? "ALTERED: run biodctl audit verify")"
  }
}
