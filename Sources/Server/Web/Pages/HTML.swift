import BiodPosix

/// Markup, and the only way to make it. It is written as a literal, in which every interpolated `String` is
/// escaped; no text that is not in the source can become markup. Always quote an attribute with `"`.
package struct HTML: ExpressibleByStringInterpolation, Sendable {
  package struct StringInterpolation: StringInterpolationProtocol {
    fileprivate var bytes: [UInt8] = []

    package init(literalCapacity: Int, interpolationCount: Int) {
      bytes.reserveCapacity(literalCapacity + 32 * interpolationCount)
    }

    package mutating func appendLiteral(_ literal: StaticString) { bytes.append(literal) }

    package mutating func appendInterpolation(_ text: String) {
      guard text.utf8.contains(where: { Self.isMarkup($0) }) else { return bytes += text.utf8 }
      for byte in text.utf8 {
        if Self.isMarkup(byte) { bytes += "&#\(byte);".utf8 } else { bytes.append(byte) }
      }
    }

    package mutating func appendInterpolation(_ markup: HTML?) { bytes += markup?.bytes ?? [] }

    package mutating func appendInterpolation(each markup: [HTML]) {
      for part in markup { bytes += part.bytes }
    }

    package mutating func appendInterpolation(if isWanted: Bool, _ markup: @autoclosure () -> HTML) {
      if isWanted { bytes += markup().bytes }
    }

    private static func isMarkup(_ byte: UInt8) -> Bool {
      switch Unicode.Scalar(byte) {
      case "&", "<", ">", "\"", "'": true
      default: false
      }
    }
  }

  package private(set) var bytes: [UInt8] = []

  package init(stringLiteral literal: StaticString) { bytes.append(literal) }

  package init(stringInterpolation: StringInterpolation) { bytes = stringInterpolation.bytes }
}
