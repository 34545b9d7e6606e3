import BiodReports

/// A `.env` file. Nothing in it is expanded, and no error quotes it, since any part may be a secret.
package struct EnvFile: Sendable {
  package struct Assignment: Sendable {
    package let line: Int
    package let variable: String
    package let value: [UInt8]
    /// Where the value stands in the file, with its quotes.
    fileprivate let place: Range<Int>

    /// The secret that a value of the form `biod:NAME` stands for.
    package var secret: String? {
      value.starts(with: EnvFile.mark) ? String(decoding: value[EnvFile.mark.count...], as: UTF8.self) : nil
    }
  }

  package static let sizeLimit: Int = 1 << 20
  private static let mark = Array("biod:".utf8)
  private static let escapes = Dictionary(uniqueKeysWithValues: zip(#"nrt"\$"#.utf8, "\n\r\t\"\\$".utf8))

  package private(set) var assignments: [Assignment] = []
  private let bytes: [UInt8]

  /// `name` is the file's, for errors.
  package init(_ bytes: [UInt8], named name: String) throws(Refusal) {
    self.bytes = bytes
    var (rest, line) = (bytes.dropFirst(bytes.starts(with: "\u{feff}".utf8) ? 3 : 0), 1)
    while !rest.isEmpty {
      let start = rest.startIndex
      do { if let assignment = try Self.read(&rest, line: line) { assignments.append(assignment) } } catch {
        throw Refusal(.invalidInput, "\(name):\(line): \(error)")
      }
      line += bytes[start..<rest.startIndex].count { $0 == .newline }
    }
  }

  package static func isVariable(_ name: some Collection<UInt8>) -> Bool {
    (1...255).contains(name.count) && name.allSatisfy { $0.isLetterOrDigit || "_.-".utf8.contains($0) }
  }

  /// The same file, with a reference in place of each value that `secret` gives a name for.
  package func replacingValues(with secret: (Assignment) -> String?) -> [UInt8] {
    replacing { secret($0).map { Self.mark + $0.utf8 } }
  }

  /// The same file, with each value that `new` gives, quoted as it needs.
  package func replacing(_ new: (Assignment) -> [UInt8]?) -> [UInt8] {
    var (text, done) = ([UInt8](), 0)
    for assignment in assignments {
      guard let value = new(assignment) else { continue }
      text += bytes[done..<assignment.place.lowerBound] + Self.written(value)
      done = assignment.place.upperBound
    }
    return text + bytes[done...]
  }

  /// Most programs that read these files expand what is in double quotes, so those come last.
  private static func written(_ value: [UInt8]) -> [UInt8] {
    if !value.isEmpty, value.allSatisfy({ $0.isLetterOrDigit || "_.-/@:".utf8.contains($0) }) { return value }
    if !value.contains(where: "'\r\n".utf8.contains) { return "'".utf8 + value + "'".utf8 }
    let escaped = value.flatMap { byte in
      escapes.first { $0.value == byte }.map { [UInt8(ascii: "\\"), $0.key] } ?? [byte]
    }
    return "\"".utf8 + escaped + "\"".utf8
  }

  /// Takes one line, or as many as a quoted value runs over.
  private static func read(_ rest: inout ArraySlice<UInt8>, line: Int) throws(Refusal) -> Assignment? {
    let first = rest.prefix { $0 != .newline }
    guard !first.contains(0) else { throw fault("It holds a NUL byte. Save the file as UTF-8.") }
    guard let start = first.first(where: { !$0.isBlank }), start != UInt8(ascii: "#") else {
      rest = rest[first.endIndex...].dropFirst()
      return nil
    }
    let left = first.prefix { $0 != UInt8(ascii: "=") }
    let words = left.split(maxSplits: 2, whereSeparator: \.isBlank)
    guard left.count < first.count, let variable = words.last, isVariable(variable),
      words.count == 1 || words.count == 2 && words[0].elementsEqual("export".utf8)
    else { throw fault("Write a variable as NAME=value, or start the line with #.") }
    rest = rest[(left.endIndex + 1)...].drop(while: \.isBlank)
    let begin = rest.startIndex
    let value =
      try "\"'".utf8.contains(rest.first ?? 0)
      ? quoted(&rest) : bare(&rest, afterBlank: begin > left.endIndex + 1)
    let (place, after) = (begin..<rest.startIndex, rest.prefix { $0 != .newline })
    guard [nil, UInt8(ascii: "#")].contains(after.first { !$0.isBlank }) else {
      throw fault("Only a comment may follow the closing quote.")
    }
    guard !value.contains(0) else { throw fault("The value holds a NUL byte, which no variable can.") }
    rest = rest[after.endIndex...].dropFirst()
    return Assignment(
      line: line, variable: String(decoding: variable, as: UTF8.self), value: value, place: place)
  }

  /// A comment needs a space before it, since a secret may hold a #.
  private static func bare(_ rest: inout ArraySlice<UInt8>, afterBlank: Bool) -> [UInt8] {
    var value = rest.prefix { $0 != .newline }
    let comment = value.indices.first {
      value[$0] == UInt8(ascii: "#") && ($0 == value.startIndex ? afterBlank : value[$0 - 1].isBlank)
    }
    value = value[..<(comment ?? value.endIndex)]
    while value.last?.isBlank == true { value.removeLast() }
    rest = rest[value.endIndex...]
    return Array(value)
  }

  private static func quoted(_ rest: inout ArraySlice<UInt8>) throws(Refusal) -> [UInt8] {
    let quote = rest.popFirst()
    var value: [UInt8] = []
    while let byte = rest.popFirst() {
      if byte == quote { return value }
      if quote == UInt8(ascii: "\""), byte == UInt8(ascii: "\\"),
        let meant = rest.first.flatMap({ escapes[$0] })
      {
        value.append(meant)
        rest.removeFirst()
      } else if byte != UInt8(ascii: "\r") || rest.first != .newline {
        value.append(byte)
      }
    }
    throw fault("The quote is never closed.")
  }

  private static func fault(_ message: String) -> Refusal { Refusal(.invalidInput, message) }
}
