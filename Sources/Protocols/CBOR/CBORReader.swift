extension CBOR {
  /// How deeply arrays and maps may be nested, as CTAP has it.
  package static let depthLimit: Int = 4
  /// In bytes. It is about twice CTAP's largest message.
  package static let sizeLimit: Int = 16 << 10

  /// Nil unless `bytes` is exactly one value in canonical form: no tag, indefinite length or longer head than
  /// needed, and no key out of order or twice.
  package init?(canonical bytes: [UInt8]) {
    var reader = CBORReader(rest: bytes[...], isCanonical: true)
    guard bytes.count <= Self.sizeLimit, let value = reader.value(), reader.rest.isEmpty else { return nil }
    self = value
  }

  /// The value that `bytes` begin with, in any order of keys. What follows it is not read.
  package init?(startOf bytes: ArraySlice<UInt8>) {
    var reader = CBORReader(rest: bytes.prefix(Self.sizeLimit), isCanonical: false)
    guard let value = reader.value() else { return nil }
    self = value
  }
}

/// Each value takes at least a byte, and nothing is set aside for what a length claims. So time and memory are in
/// proportion to the input.
private struct CBORReader {
  var rest: ArraySlice<UInt8>
  let isCanonical: Bool

  mutating func value(depth: Int = 0) -> CBOR? {
    let start = rest
    // Above 27 the low bits are reserved, or mean an indefinite length.
    guard let first = rest.popFirst(), let major = Major(rawValue: first >> 5), case let low = first & 0x1f,
      low <= 27, let digits = take(low < 24 ? 0 : 1 << (low - 24))
    else { return nil }
    let number = low < 24 ? UInt64(low) : digits.reduce(0) { $0 << 8 | UInt64($1) }
    let head = Array(start[..<rest.startIndex])
    guard !isCanonical || major == .simple || head == major.head(number) else { return nil }
    switch major {
    case .unsigned: return Int(exactly: number).map(CBOR.integer) ?? .other(head)
    case .negative: return Int(exactly: number).map { .integer(~$0) } ?? .other(head)
    case .bytes: return take(number).map(CBOR.bytes)
    case .text: return take(number).map(CBOR.utf8).flatMap { $0.text == nil ? nil : $0 }
    case .array where depth < CBOR.depthLimit: return array(of: number, depth: depth + 1)
    case .map where depth < CBOR.depthLimit: return map(of: number, depth: depth + 1)
    case .simple where low == 20 || low == 21: return .bool(low == 21)
    case .simple where low == 22 || low == 23 || low > 24: return .other(head)  // Null, undefined, a float.
    case .array, .map, .tag, .simple: return nil
    }
  }

  private mutating func array(of count: UInt64, depth: Int) -> CBOR? {
    var items: [CBOR] = []
    for _ in 0..<count {
      guard let item = value(depth: depth) else { return nil }
      items.append(item)
    }
    return .array(items)
  }

  private mutating func map(of count: UInt64, depth: Int) -> CBOR? {
    var entries: [CBOR: CBOR] = [:]
    var lastKey: ArraySlice<UInt8> = []
    for _ in 0..<count {
      let start = rest
      guard let key = value(depth: depth), case let encodedKey = start[..<rest.startIndex],
        !isCanonical || lastKey.lexicographicallyPrecedes(encodedKey), let item = value(depth: depth)
      else { return nil }
      lastKey = encodedKey
      entries[key] = entries[key] ?? item
    }
    return .map(entries)
  }

  private mutating func take(_ count: UInt64) -> [UInt8]? {
    guard let count = Int(exactly: count), count <= rest.count else { return nil }
    defer { rest = rest.dropFirst(count) }
    return Array(rest.prefix(count))
  }
}
