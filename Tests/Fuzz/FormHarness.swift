import BiodTextFormats

/// Each input is the body of a form, and then the text of a field.
struct FormHarness: Harness {
  func seeds() -> [[UInt8]] {
    ["email=ada%40example.com&password=Correct+horse+7%21&next=/account", "a=%C3%a9&a=é&=&b=%2500&"]
      .map { Array($0.utf8) }
  }

  func test(_ input: [UInt8]) throws {
    if let fields = Form.decode(input) {
      try require(fields == reference(input), "the fields are those that the standard finds")
      try require(!fields.contains { ($0 + $1).utf8.contains(0) }, "no field holds a NUL")
      try require(Form.decode(Array(Form.encode(fields).utf8)) == fields, "fields survive encoding")
    }
    let text = String(decoding: input.filter { $0 != 0 }, as: UTF8.self)
    let decoded = Form.decode(Array(Form.encode(["name": text]).utf8))
    try require(decoded?.values.map { Array($0.utf8) } == [Array(text.utf8)], "any text stays one field")
  }

  /// The URL Standard's parser, but for refusing what is not UTF-8.
  private func reference(_ body: [UInt8]) -> [String: String]? {
    var fields: [String: String] = [:]
    for field in body.split(separator: UInt8(ascii: "&")) {
      let name = field.prefix { $0 != UInt8(ascii: "=") }
      guard let key = unescape(name), let value = unescape(field.dropFirst(name.count + 1)) else {
        return nil
      }
      fields[key] = value
    }
    return fields
  }

  private func unescape(_ escaped: ArraySlice<UInt8>) -> String? {
    var (rest, bytes) = (escaped, [UInt8]())
    while let byte = rest.popFirst() {
      let digits = rest.prefix(2).compactMap { Character(Unicode.Scalar($0)).hexDigitValue }
      if byte == UInt8(ascii: "%"), digits.count == 2 {
        bytes.append(UInt8(digits[0] * 16 + digits[1]))
        rest.removeFirst(2)
      } else {
        bytes.append(byte == UInt8(ascii: "+") ? UInt8(ascii: " ") : byte)
      }
    }
    return String(validating: bytes, as: UTF8.self)
  }
}
