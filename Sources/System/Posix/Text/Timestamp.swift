import BiodCLinux
import Glibc

/// A moment on the wall clock, in milliseconds since 1970.
package struct Timestamp: Comparable, Sendable {
  package let milliseconds: Int64

  package init(milliseconds: Int64) { self.milliseconds = milliseconds }

  package static func now() -> Timestamp {
    var time = timespec()
    clock_gettime(CLOCK_REALTIME, &time)
    return Timestamp(milliseconds: Int64(time.tv_sec) * 1000 + Int64(time.tv_nsec) / 1_000_000)
  }

  package static func < (left: Timestamp, right: Timestamp) -> Bool { left.milliseconds < right.milliseconds }

  package var seconds: Int64 { milliseconds / 1000 }

  package func adding(seconds: Int64) -> Timestamp { Timestamp(milliseconds: milliseconds + seconds * 1000) }

  /// RFC 3339 in UTC, such as `2026-03-01T09:30:00.250Z`.
  package var universal: String {
    formatted("%Y-%m-%dT%H:%M:%S.", gmtime_r) + String(1000 + abs(milliseconds % 1000)).dropFirst() + "Z"
  }

  /// RFC 5322, for a mail's Date. A program that never sets its locale has the English names.
  package var forMail: String { formatted("%a, %d %b %Y %H:%M:%S +0000", gmtime_r) }

  package var local: String { local(as: "%Y-%m-%d %H:%M:%S") }

  /// `format` is strftime's.
  package func local(as format: String) -> String { formatted(format, localtime_r) }

  /// The first and last millisecond of the day, minute, second or millisecond that `text` names in
  /// ISO 8601. A time with no zone is local.
  package static func span(_ text: String) -> ClosedRange<Timestamp>? {
    let text = text.trimmed.uppercased()
    for separator in ["T", " "] {
      if let span = span(text, "%F\(separator)%T", \.tm_sec) ?? span(text, "%F\(separator)%R", \.tm_min) {
        return span
      }
    }
    return span(text, "%F", \.tm_mday)
  }

  private static func span(
    _ text: String, _ format: String, _ unit: WritableKeyPath<tm, Int32>
  ) -> ClosedRange<Timestamp>? {
    var fields = tm()
    guard var rest = parse(text, format, into: &fields) else { return nil }
    var fraction: Int64?
    if unit == \.tm_sec, rest.hasPrefix(".") {
      let digits = rest.dropFirst().prefix { ("0"..."9").contains($0) }
      fraction = Int64((digits + "000").prefix(3))
      rest = String(rest.dropFirst(1 + digits.count))
    }
    guard rest.isEmpty || parse(rest, "%z", into: &fields) == "" else { return nil }
    func start(of fields: tm) -> (milliseconds: Int64, day: Int32) {
      var copy = fields
      copy.tm_isdst = -1
      let seconds = rest.isEmpty ? mktime(&copy) : timegm(&copy) - fields.tm_gmtoff
      return (Int64(seconds) * 1000, copy.tm_mday)
    }
    let first = start(of: fields)
    guard first.day == fields.tm_mday else { return nil }  // Such as 30 February.
    fields[keyPath: unit] += 1
    let lower = first.milliseconds + (fraction ?? 0)
    let upper = fraction == nil ? max(lower, start(of: fields).milliseconds - 1) : lower
    return Timestamp(milliseconds: lower)...Timestamp(milliseconds: upper)
  }

  /// Returns what follows the part of `text` that fits `format`.
  private static func parse(_ text: String, _ format: String, into fields: inout tm) -> String? {
    text.withCString { linux_strptime($0, format, &fields).map { String(cString: $0) } }
  }

  private func formatted(
    _ format: String,
    _ split: (UnsafePointer<time_t>?, UnsafeMutablePointer<tm>?) -> UnsafeMutablePointer<tm>?
  ) -> String {
    var time = time_t(seconds)
    var fields = tm()
    _ = split(&time, &fields)
    var text = [CChar](repeating: 0, count: 128)
    return strftime(&text, text.count, format, &fields) > 0 ? String(buffer: text) : ""
  }
}
