/// A CBOR value (RFC 8949), in the canonical form that CTAP uses.
package enum CBOR: Hashable, Sendable {
  case integer(Int)
  case bytes([UInt8])
  /// UTF-8. It is compared byte for byte, which `String` is not.
  case utf8([UInt8])
  case bool(Bool)
  case array([CBOR])
  case map([CBOR: CBOR])
  /// A float, null, or an integer that `Int` cannot hold, as it was encoded.
  case other([UInt8])

  package static func text(_ text: String) -> CBOR { .utf8(Array(text.utf8)) }

  /// A map of those entries that have a value.
  package static func fields(_ entries: [CBOR: CBOR?]) -> CBOR { .map(entries.compactMapValues { $0 }) }

  package var integer: Int? { if case .integer(let value) = self { value } else { nil } }
  package var bytes: [UInt8]? { if case .bytes(let value) = self { value } else { nil } }
  package var text: String? {
    if case .utf8(let value) = self { String(validating: value, as: UTF8.self) } else { nil }
  }
  package var bool: Bool? { if case .bool(let value) = self { value } else { nil } }
  package var array: [CBOR]? { if case .array(let value) = self { value } else { nil } }
  package var map: [CBOR: CBOR]? { if case .map(let value) = self { value } else { nil } }

  /// With the shortest heads, and each map's keys in the order of their own encodings.
  package var encoded: [UInt8] {
    switch self {
    case .integer(let value): value < 0 ? Major.negative.head(~value) : Major.unsigned.head(value)
    case .bytes(let value): Major.bytes.head(value.count) + value
    case .utf8(let value): Major.text.head(value.count) + value
    case .bool(let value): [value ? 0xf5 : 0xf4]
    case .array(let items): Major.array.head(items.count) + items.flatMap(\.encoded)
    case .map(let entries):
      Major.map.head(entries.count)
        + entries.map { $0.encoded + $1.encoded }.sorted { $0.lexicographicallyPrecedes($1) }.joined()
    case .other(let encoded): encoded
    }
  }
}

/// The kind of a value, which is the top three bits of its first byte.
enum Major: UInt8 {
  case unsigned, negative, bytes, text, array, map, tag, simple

  /// The shortest head. Its low five bits are the number, or from 24 say that it follows in 1, 2, 4 or 8 bytes.
  func head(_ number: some BinaryInteger) -> [UInt8] {
    guard number >= 24 else { return [rawValue << 5 | UInt8(truncatingIfNeeded: number)] }
    let power = (0..<3).first { number >> (8 << $0) == 0 } ?? 3
    let digits = (0..<1 << power).reversed().map { UInt8(truncatingIfNeeded: number >> (8 * $0)) }
    return [rawValue << 5 | UInt8(24 + power)] + digits
  }
}

extension CBOR: ExpressibleByIntegerLiteral, ExpressibleByStringLiteral, ExpressibleByBooleanLiteral {
  package init(integerLiteral value: Int) { self = .integer(value) }
  package init(stringLiteral value: String) { self = .text(value) }
  package init(booleanLiteral value: Bool) { self = .bool(value) }
}
