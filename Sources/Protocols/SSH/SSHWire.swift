import BiodPosix

/// Reads the data types of RFC 4251, section 5. A read past the end gives nil.
package struct SSHReader {
  private(set) var rest: ArraySlice<UInt8>

  package init(_ bytes: [UInt8]) { rest = bytes[...] }

  package var isAtEnd: Bool { rest.isEmpty }

  package mutating func bytes(_ count: Int) -> [UInt8]? {
    guard count <= rest.count else { return nil }
    defer { rest = rest.dropFirst(count) }
    return Array(rest.prefix(count))
  }

  package mutating func byte() -> UInt8? { rest.popFirst() }

  package mutating func uint32() -> Int? { number(size: 4).flatMap { Int(exactly: $0) } }

  mutating func uint64() -> UInt64? { number(size: 8) }

  package mutating func string() -> [UInt8]? { uint32().flatMap { bytes($0) } }

  mutating func strings(_ count: Int) -> [[UInt8]]? {
    let strings = (0..<count).compactMap { _ in string() }
    return strings.count == count ? strings : nil
  }

  /// Reads past `count` strings, and says whether they were there.
  package mutating func skip(strings count: Int) -> Bool { (0..<count).allSatisfy { _ in string() != nil } }

  /// A string that a person will read: short, and whatever its bytes are, text.
  package mutating func label() -> String? { string().map { String(decoding: $0.prefix(64), as: UTF8.self) } }

  private mutating func number(size: Int) -> UInt64? { bytes(size)?.reduce(0) { $0 << 8 | UInt64($1) } }
}

package enum SSHWriter {
  package static func string(_ bytes: [UInt8]) -> [UInt8] { [UInt8](uint32: bytes.count) + bytes }

  package static func string(_ text: String) -> [UInt8] { string(Array(text.utf8)) }
}
