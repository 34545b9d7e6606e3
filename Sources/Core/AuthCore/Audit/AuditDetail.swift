import BiodPosix
import BiodReports

/// What an entry says: a line for a terminal, and fields from which a window makes a sentence. Interpolating one into
/// another keeps its fields.
///
/// It is stored as the line, and then for each field a NUL, its name, `=` and its value.
package struct AuditDetail: ExpressibleByStringInterpolation, StringInterpolationProtocol, Sendable {
  private var text = ""
  private var fields: [(name: AuditField, value: String)] = []

  package init(stringLiteral: String) { text = stringLiteral }

  package init(stringInterpolation: AuditDetail) { self = stringInterpolation }

  package init(literalCapacity: Int, interpolationCount: Int) {}

  package mutating func appendLiteral(_ literal: String) { text += literal }

  package mutating func appendInterpolation(_ value: some CustomStringConvertible) {
    text += value.description
  }

  package mutating func appendInterpolation(_ other: AuditDetail) {
    text += other.text
    fields += other.fields
  }

  package mutating func appendInterpolation(_ value: String, as field: AuditField) {
    text += value
    fields.append((field, value))
  }

  /// With a field that the line does not have.
  package func noting(_ value: String?, as field: AuditField) -> AuditDetail {
    var detail = self
    if let value { detail.fields.append((field, value)) }
    return detail
  }

  var content: [UInt8] {
    var bytes = text.utf8.map { $0 == 0 ? UInt8(ascii: "?") : $0 }
    for (name, value) in fields { bytes += "\0\(name.rawValue)=\(value.printable)".utf8 }
    return bytes
  }
}

extension AuditEvent {
  package var detail: String? { content.map { String(decoding: $0.prefix { $0 != 0 }, as: UTF8.self) } }

  var fields: [String: String] {
    let pairs = (content ?? []).drop { $0 != 0 }.split(separator: 0).map { field in
      let name = field.prefix { $0 != UInt8(ascii: "=") }
      return (
        String(decoding: name, as: UTF8.self),
        String(decoding: field[name.endIndex...].dropFirst(), as: UTF8.self)
      )
    }
    return Dictionary(pairs) { first, _ in first }
  }
}
