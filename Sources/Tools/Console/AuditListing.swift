import BiodPosix
import BiodReports

// How the daemon's audit log and the server's are asked for and shown.
extension Invocation {
  package static let dateHelp: String = """
    A DATE is 2026-03-01, or with a time, 2026-03-01T09:30; it is local unless it names a zone. Both ends
    are included.
    """

  package func span(_ option: String) throws -> ClosedRange<Timestamp>? {
    try options[option].map {
      guard let span = Timestamp.span($0) else {
        throw Refusal(.invalidInput, "--\(option) takes a date such as 2026-03-01 or 2026-03-01T09:30")
      }
      return span
    }
  }
}

extension AuditEntry {
  package var line: String {
    let when = Timestamp.span(time)?.lowerBound.local ?? time
    let what = (device.isEmpty ? "" : device + ": ") + (detail ?? "ALTERED: run audit verify")
    return "\(when)  \(user.padded(to: 10))\(type.padded(to: 19))\(what)"
  }
}
