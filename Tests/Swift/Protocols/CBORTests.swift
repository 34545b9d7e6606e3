import BiodCBOR
import Testing

struct CBORTests {
  private static let examples: [(String, CBOR)] = [
    ("00", 0), ("17", 23), ("1818", 24), ("18ff", 255), ("190100", 256), ("19ffff", 65535),
    ("1a00010000", 65536), ("1affffffff", 0xffff_ffff), ("1b0000000100000000", 0x1_0000_0000),
    ("1b7fffffffffffffff", .integer(.max)), ("20", -1), ("37", -24), ("3818", -25), ("390100", -257),
    ("3b7fffffffffffffff", .integer(.min)), ("f4", false), ("f5", true), ("40", .bytes([])),
    ("4200ff", .bytes([0, 255])), ("60", ""), ("6100", "\0"), ("62c3a9", "\u{e9}"),
    ("64f09f9491", "\u{1f511}"),
    ("80", .array([])), ("82018102", .array([1, .array([2])])), ("a0", .map([:])),
    ("a50101181802200361620462616105", .map([1: 1, 24: 2, -1: 3, "b": 4, "aa": 5])),
    ("8181818100", .array([.array([.array([.array([0])])])])),
  ]

  @Test(arguments: examples) func aValueHasOneEncoding(hex: String, value: CBOR) {
    #expect(value.encoded == bytes(hex))
    #expect(CBOR(canonical: bytes(hex)) == value)
  }

  @Test(arguments: [
    "f6", "f7", "f90000", "f97e00", "fa3fc00000", "fb4009000000000000", "1b8000000000000000",
    "3bffffffffffffffff",
  ])
  func whatCTAPDoesNotUseIsKeptAsItCame(hex: String) {
    #expect(CBOR(canonical: bytes(hex)) == .other(bytes(hex)))
  }

  @Test(arguments: [
    "1c", "3d", "5e", "ff", "5f4101ff", "7f6161ff", "9fff", "bfff",  // Reserved, or of indefinite length.
    "c100", "d82000", "e0", "f3", "f814", "f8ff",  // Tags, and simple values that have no meaning.
    "61ff", "62c080", "63eda080",  // Not UTF-8.
    "818181818100", "8181818180", "a100a100a100a100a0", "a1818181810000",  // Too deep.
    // Too long.
    "5bffffffffffffffff", "7b7fffffffffffffff", "9bffffffffffffffff00", "bb80000000000000000000",
  ])
  func whatIsMalformedOrOutsideTheSubsetIsRefused(hex: String) {
    #expect(CBOR(canonical: bytes(hex)) == nil)
    #expect(CBOR(startOf: bytes(hex)[...]) == nil)
  }

  @Test(
    arguments: [
      ("1817", 23), ("1900ff", 255), ("3a00000000", -1), ("1b00000000ffffffff", 0xffff_ffff),
      ("580101", .bytes([1])), ("9800", .array([])), ("0000", 0), ("a202000100", .map([1: 0, 2: 0])),
      ("a201020103", .map([1: 2])), ("a262616100616200", .map(["aa": 0, "b": 0])),
    ] as [(String, CBOR)])
  func anotherSpellingIsReadOnlyWhereAnyIsAllowed(hex: String, value: CBOR) {
    #expect(CBOR(canonical: bytes(hex)) == nil)
    #expect(CBOR(startOf: ([0xff] + bytes(hex)).dropFirst()) == value)
  }

  @Test func nothingOverTheSizeLimitIsRead() {
    for (size, fits) in [(CBOR.sizeLimit, true), (CBOR.sizeLimit + 1, false)] {
      let encoded = CBOR.bytes([UInt8](repeating: 0, count: size - 3)).encoded
      #expect((CBOR(canonical: encoded) != nil) == fits)
      #expect((CBOR(startOf: encoded[...]) != nil) == fits)
    }
  }

  @Test func whatIsWrittenIsReadBackWholeAndNeverInPart() {
    var dice = Dice(seed: 8949)
    for _ in 0..<300 {
      let value = dice.value()
      let encoded = value.encoded
      #expect(CBOR(canonical: encoded) == value)
      #expect(encoded.indices.allSatisfy { CBOR(startOf: encoded[..<$0]) == nil })
      #expect(encoded.indices.allSatisfy { CBOR(canonical: Array(encoded[..<$0])) == nil })
    }
  }

  @Test func changedBytesAreCanonicalOnlyIfTheWriterWouldWriteThem() {
    var dice = Dice(seed: 7049)
    for _ in 0..<3000 {
      var input = dice.value().encoded
      input[dice.number(below: input.count)] = UInt8(dice.number(below: 256))
      let value = CBOR(startOf: input[...])
      #expect(CBOR(canonical: input) == (value?.encoded == input ? value : nil))
    }
  }

  private func bytes(_ hex: String) -> [UInt8] {
    let digits = hex.compactMap(\.hexDigitValue)
    return stride(from: 0, to: digits.count, by: 2).map { UInt8(digits[$0] << 4 | digits[$0 + 1]) }
  }
}

extension Dice {
  fileprivate mutating func value(depth: Int = 0) -> CBOR {
    switch number(below: depth < CBOR.depthLimit ? 6 : 4) {
    case 0: .integer(Int(truncatingIfNeeded: next()) >> number(below: 64))
    case 1: .bytes(bytes(upTo: 30))
    case 2: .text(text(upTo: 12))
    case 3: .bool(number(below: 2) == 0)
    case 4: .array((0..<number(below: 4)).map { _ in value(depth: depth + 1) })
    default:
      .map(
        (0..<number(below: 4)).reduce(into: [:]) { map, _ in
          map[value(depth: depth + 1)] = value(depth: depth + 1)
        })
    }
  }
}
