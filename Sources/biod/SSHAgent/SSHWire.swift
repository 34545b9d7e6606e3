/// Reads the data types of RFC 4251, section 5. A read past the end gives nil.
struct SSHReader {
  private var rest: ArraySlice<UInt8>

  init(_ bytes: [UInt8]) { rest = bytes[...] }

  mutating func bytes(_ count: Int) -> [UInt8]? {
    guard count <= rest.count else { return nil }
    defer { rest = rest.dropFirst(count) }
    return Array(rest.prefix(count))
  }

  mutating func byte() -> UInt8? { rest.popFirst() }

  mutating func uint32() -> Int? {
    bytes(4).flatMap { Int(exactly: $0.reduce(UInt32(0)) { $0 << 8 | UInt32($1) }) }
  }

  mutating func string() -> [UInt8]? { uint32().flatMap { bytes($0) } }

  /// A string that a person will read: short, and whatever its bytes are, text.
  mutating func label() -> String? { string().map { String(decoding: $0.prefix(64), as: UTF8.self) } }
}

enum SSHWriter {
  static func uint32(_ value: Int) -> [UInt8] {
    [24, 16, 8, 0].map { UInt8(truncatingIfNeeded: value >> $0) }
  }

  static func string(_ bytes: some Collection<UInt8>) -> [UInt8] { uint32(bytes.count) + bytes }
}
