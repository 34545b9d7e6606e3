import BiodProtocol

/// Limits on a call that are checked on its bytes, before any of it becomes a `String`. Comparing or hashing a
/// run of accents takes quadratic time, and decoding takes long over many small values.
enum VarlinkLimits {
  /// Of a call, without the base64 of a secret, a print or age's stanzas.
  private static let size = 16 << 10
  /// Of its bytes outside ASCII. An escape with `\u` counts as two.
  private static let wideBytes = 4 << 10
  /// Some encoders escape each slash in base64, and decoding is slow for each escape.
  private static let escapes = 256 << 10
  private static let (quote, backslash) = (UInt8(ascii: "\""), UInt8(ascii: "\\"))

  static let refusal = Refusal(
    .invalidInput,
    "That is too long. Besides a secret's value, a request may be \(size >> 10) KiB, with \(wideBytes >> 10) KiB of it outside ASCII."
  )

  static func allow(_ call: [UInt8]) -> Bool {
    guard call.count > wideBytes else { return true }
    var (wide, escaped, previous) = (0, 0, UInt8(0))
    for byte in call {
      if previous == backslash { escaped += 1 }
      wide += byte >= 0x80 ? 1 : previous == backslash && byte == UInt8(ascii: "u") ? 2 : 0
      previous = byte
    }
    return wide <= wideBytes && escaped <= escapes
      && (call.count <= size || call.count - base64Size(in: call) <= size)
  }

  /// Whether every number is a plain integer of 64 bits. `JSONDecoder` would give any other to libc's `strtod`.
  static func hasOnlyIntegers(_ call: [UInt8]) -> Bool {
    var rest = call[...]
    while let start = rest.firstIndex(where: { $0 == quote || "-0123456789".utf8.contains($0) }) {
      if call[start] == quote {
        rest = call[(start + 1)...]
        while let byte = rest.popFirst(), byte != quote { if byte == backslash { _ = rest.popFirst() } }
      } else {
        let number = call[start...].prefix(while: "-+.eE0123456789".utf8.contains)
        guard Int64(String(decoding: number, as: UTF8.self)) != nil else { return false }
        rest = call[number.endIndex...]
      }
    }
    return true
  }

  /// The size of the string that lies across the middle of the call, if that is one of those.
  private static func base64Size(in call: [UInt8]) -> Int {
    let middle = call.count / 2
    guard let start = call[..<middle].lastIndex(of: quote), let end = call[middle...].firstIndex(of: quote)
    else {
      return 0
    }
    let key = call[..<start].suffix(64).filter { $0 > UInt8(ascii: " ") }
    return ["value", "print", "stanzas", "firstLine"].contains {
      key.reversed().starts(with: "\"\($0)\":".utf8.reversed())
    } ? end - start : 0
  }
}
