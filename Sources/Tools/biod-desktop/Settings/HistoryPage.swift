import BiodEventLoop
import BiodGTK
import BiodKit
import BiodPosix

/// The user's entries in the audit log, newest first.
@Loop final class HistoryPage: Page {
  private static let step = 50
  /// The other types read well enough as they are named.
  private static let titles = [
    "login_succeeded": "Confirmed that it was you", "ssh_signed": "Signed for ssh",
    "statement_signed": "Signed a challenge", "secret_released": "Secret read",
    "invalid_finger": "Wrong finger",
    "invalid_passcode": "Wrong passcode", "invalid_password": "Wrong password",
    "request_abandoned": "Request not answered", "security_alert_tampering": "Stored data was altered",
  ]

  private let biod = Biod()
  private let list = Group("History", "What was asked of biod in your name, and by which program.")
  private var wanted = step

  var groups: [Group] { [list] }

  func load() async throws {
    let events = try await latest(wanted + 1)
    var rows = events.reversed().prefix(wanted).map(row)
    if events.count > wanted {
      let more = Row.Action("Show More") { [self] in
        wanted += Self.step
        await refresh()
      }
      rows.append(Row("There are older entries", actions: [more]))
    }
    list.show(rows.isEmpty ? [Row("Nothing has happened yet")] : rows)
  }

  /// The log is read forwards, so this reads ever longer spans of the past until it has enough.
  private func latest(_ count: Int) async throws -> [AuditEntry] {
    let user = try await biod.call(GetStatus(user: nil)).user
    let now = Timestamp.now().milliseconds
    var (events, span, until) = ([AuditEntry](), Int64(60_000), Int64?.none)
    while events.count < count, (until ?? now) >= 0 {
      let since = max(0, now - span)
      var (older, after) = ([AuditEntry](), Int64?.none)
      repeat {
        let page = try await biod.call(
          ReadAudit(user: user, type: nil, since: since, until: until, after: after))
        (older, after) = ((older + page.events).suffix(count), page.next)
      } while after != nil
      (events, span, until) = (older + events, span * 8, since - 1)
    }
    return events
  }

  private func row(for event: AuditEntry) -> Row {
    let title = Self.titles[event.type] ?? event.type.split(separator: "_").joined(separator: " ").capitalised
    let isAlarming =
      event.detail == nil || ["invalid_", "locked_out", "security_"].contains(where: event.type.hasPrefix)
    return Row(
      title, event.story, icon: isAlarming ? Icon.warning : icon(for: event.type),
      iconStyle: isAlarming ? "warning" : "dim-label", note: Timestamp.span(event.time).map(when))
  }

  private func icon(for type: String) -> String {
    if ["key_", "secret_", "ssh_", "statement_"].contains(where: type.hasPrefix) { return Icon.key }
    return ["login_", "finger_"].contains(where: type.hasPrefix) ? Icon.finger : "dialog-information-symbolic"
  }

  /// The time, with the date unless that is today.
  private func when(_ span: ClosedRange<Timestamp>) -> String {
    let text = span.lowerBound.local.dropLast(":00".count)
    let today = Timestamp.now().local.prefix { $0 != " " } + " "
    return String(text.hasPrefix(today) ? text.dropFirst(today.count) : text)
  }
}

extension AuditEntry {
  /// The detail starts with RFC 8176's name for the method, if one was used.
  fileprivate var story: String {
    guard var detail else { return "This entry was altered" }
    for method in [AuthMethod.finger, .passcode, .password] where detail.hasPrefix(method.rawValue) {
      let rest = detail.dropFirst(method.rawValue.count)
      if rest.hasPrefix(",") || rest.hasPrefix(" reused") { detail = "by \(method)" + rest }
    }
    return (device.isEmpty ? detail : "\(device): \(detail)").printable
  }
}
