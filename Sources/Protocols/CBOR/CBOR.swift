import BiodCCBOR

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
    case .integer(let value):
      return Self.head {
        value < 0 ? cbor_encode_negint(UInt64(~value), $0, $1) : cbor_encode_uint(UInt64(value), $0, $1)
      }
    case .bytes(let value): return Self.head { cbor_encode_bytestring_start(value.count, $0, $1) } + value
    case .utf8(let value): return Self.head { cbor_encode_string_start(value.count, $0, $1) } + value
    case .bool(let value): return Self.head { cbor_encode_bool(value, $0, $1) }
    case .array(let items):
      return Self.head { cbor_encode_array_start(items.count, $0, $1) } + items.flatMap(\.encoded)
    case .map(let entries):
      let pairs = entries.map { $0.key.encoded + $0.value.encoded }.sorted {
        $0.lexicographicallyPrecedes($1)
      }
      return Self.head { cbor_encode_map_start(entries.count, $0, $1) } + pairs.joined()
    case .other(let encoded): return encoded
    }
  }

  private static func head(_ encode: (UnsafeMutablePointer<UInt8>?, Int) -> Int) -> [UInt8] {
    [UInt8](unsafeUninitializedCapacity: 9) { buffer, count in count = encode(buffer.baseAddress, 9) }
  }
}

extension CBOR: ExpressibleByIntegerLiteral, ExpressibleByStringLiteral, ExpressibleByBooleanLiteral {
  package init(integerLiteral value: Int) { self = .integer(value) }
  package init(stringLiteral value: String) { self = .text(value) }
  package init(booleanLiteral value: Bool) { self = .bool(value) }
}
