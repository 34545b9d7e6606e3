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

  /// Each closure gives the page that follows an entry. Only one of them is used.
  package func listAudit(
    asJSON events: (_ after: Int64?) throws -> AuditPage, asText lines: (_ after: Int64?) throws -> AuditLines
  ) throws {
    guard !options.has("json") else {
      return try list({ (_: AuditEntry) in "" }) { (after: Int64?) in
        let page = try events(after)
        return (page.events, page.next)
      }
    }
    var after: Int64?
    repeat {
      let page = try lines(after)
      try Descriptor.output.write(page.withLocalTimes)
      after = page.next
    } while after != nil
  }
}

extension AuditLines {
  fileprivate var withLocalTimes: [UInt8] {
    let bytes = Array(lines.utf8)
    var (text, rest) = ([UInt8](), bytes[...])
    text.reserveCapacity(2 * bytes.count)
    while let gap = rest.firstIndex(of: UInt8(ascii: " ")),
      let end = rest[gap...].firstIndex(of: UInt8(ascii: "\n"))
    {
      let milliseconds = Int64(String(decoding: rest[..<gap], as: UTF8.self)) ?? 0
      text += Timestamp(milliseconds: milliseconds).local.utf8
      text += rest[gap...end]
      rest = rest[(end + 1)...]
    }
    return text
  }
}
