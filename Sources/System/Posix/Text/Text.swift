extension String {
  /// What a C function has written in `buffer`, up to the first NUL.
  init(buffer: [CChar]) {
    self = buffer.withUnsafeBytes {
      String(decoding: $0[..<($0.firstIndex(of: 0) ?? $0.count)], as: UTF8.self)
    }
  }

  /// This text with nothing left in it that a terminal or log would act on, or that reorders a line.
  package var printable: String {
    let isPlain = utf8.withContiguousStorageIfAvailable { $0.allSatisfy { (0x20..<0x7f).contains($0) } }
    if isPlain == true { return self }
    let acting: [Unicode.GeneralCategory] = [.control, .format, .lineSeparator, .paragraphSeparator]
    return String(
      UnicodeScalarView(unicodeScalars.map { acting.contains($0.properties.generalCategory) ? "?" : $0 }))
  }

  /// The most combining marks in a row that Unicode's stream-safe text has (UAX 15).
  package static let markLimit: Int = 30

  /// Comparing, hashing or normalizing such a run takes quadratic time.
  package var hasLongRunOfMarks: Bool {
    var run = 0
    return unicodeScalars.contains { scalar in
      run = !scalar.isASCII && scalar.isMark ? run + 1 : 0
      return run > Self.markLimit
    }
  }

  /// Some editors start a file with one.
  package var withoutByteOrderMark: String { String(unicodeScalars.drop { $0 == "\u{feff}" }) }

  package var trimmed: String {
    var rest = drop(while: \.isWhitespace)
    while rest.last?.isWhitespace == true { rest.removeLast() }
    return String(rest)
  }
}

extension Unicode.Scalar {
  fileprivate var isMark: Bool {
    properties.isGraphemeExtend || properties.canonicalCombiningClass != .notReordered
  }
}

extension [String] {
  /// The first twenty, for a sentence.
  package var abridged: String {
    prefix(20).joined(separator: ", ") + (count > 20 ? " and \(count - 20) more" : "")
  }
}

extension UInt32 {
  /// The first four of `bytes`, big-endian.
  package init(startOf bytes: ArraySlice<UInt8>) { self = bytes.prefix(4).reduce(0) { $0 << 8 | UInt32($1) } }
}

extension [UInt8] {
  /// Four bytes, big-endian.
  package init(uint32 value: Int) { self = [24, 16, 8, 0].map { UInt8(truncatingIfNeeded: value >> $0) } }

  package mutating func append(_ literal: StaticString) { literal.withUTF8Buffer { self += $0 } }
}
