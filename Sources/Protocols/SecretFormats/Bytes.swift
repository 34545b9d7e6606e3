extension UInt8 {
  static let newline = UInt8(ascii: "\n")

  var isBlank: Bool { self == 0x20 || self == 0x09 || self == 0x0d }
  var isLetterOrDigit: Bool { (0x30...0x39).contains(self) || (0x61...0x7a).contains(self | 0x20) }
}

extension Sequence<UInt8> {
  /// With each byte that `isPlain` refuses, and each %, written as % and two hexadecimal digits.
  func percentEscaped(keeping isPlain: (UInt8) -> Bool) -> [UInt8] {
    flatMap { byte in
      isPlain(byte) && byte != UInt8(ascii: "%")
        ? [byte] : Array(("%" + String(0x100 + Int(byte), radix: 16, uppercase: true).dropFirst()).utf8)
    }
  }
}

extension Collection<UInt8> where Index == Int {
  var percentUnescaped: [UInt8] {
    var (rest, bytes) = (self[...], [UInt8]())
    while let byte = rest.popFirst() {
      let digits = rest.prefix(byte == UInt8(ascii: "%") ? 2 : 0).compactMap {
        Character(Unicode.Scalar($0)).hexDigitValue
      }
      bytes.append(digits.count == 2 ? UInt8(digits[0] * 16 + digits[1]) : byte)
      if digits.count == 2 { rest = rest.dropFirst(2) }
    }
    return bytes
  }
}
