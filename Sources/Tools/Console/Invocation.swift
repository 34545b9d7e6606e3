import BiodPosix
import BiodReports
import FoundationEssentials

/// One run of a command: its options, and where its results go.
package struct Invocation: Sendable {
  package let options: Options

  /// Where passwords and answers are read. Nil if there is nowhere.
  package var keyboard: Descriptor? = .input

  /// Where hidden answers are asked for.
  package var screen: Descriptor = .errors

  /// Whose records are meant. Nil is the caller's own.
  package var user: String?

  package init(_ options: Options) { (self.options, user) = (options, options["user"]) }

  /// Prints `value` under `--json`, and the lines otherwise.
  package func finish(_ value: some Encodable, _ lines: @autoclosure () throws -> [String]) throws {
    try print(options.has("json") ? [json(value)] : lines())
    Self.hasFinished.withLock { $0 = true }
  }

  /// Whether a result has been printed. A command may still fail after that.
  static let hasFinished = Lock(false)

  package func print(_ lines: [String]) throws {
    try Descriptor.output.write(Array(lines.map { $0.printable + "\n" }.joined().utf8))
  }

  package func json(_ value: some Encodable) throws -> String { try Self.json(value) }

  static func json(_ value: some Encodable) throws -> String {
    let encoder = JSONEncoder()
    encoder.outputFormatting = [.sortedKeys, .withoutEscapingSlashes]
    let text = String(decoding: try encoder.encode(value), as: UTF8.self)
    guard text.printable != text else { return text }
    // What a terminal must not get is escaped, so that a program still gets all of it.
    return text.unicodeScalars.map(String.init).map { scalar in
      scalar.printable == scalar
        ? scalar : scalar.utf16.map { "\\u" + String(0x10000 + Int($0), radix: 16).dropFirst() }.joined()
    }.joined()
  }

  package func choice<Choice: CaseIterable & RawRepresentable<String>>(
    _ option: String, among choices: [Choice] = Array(Choice.allCases)
  ) throws -> Choice? {
    try options[option].map {
      guard case let typed = $0.trimmed.lowercased(),
        let choice = choices.first(where: { $0.rawValue == typed })
      else {
        throw Refusal(
          .invalidInput,
          "--\(option) takes one of: \(choices.map(\.rawValue).joined(separator: ", "))")
      }
      return choice
    }
  }

  package func number(_ option: String) throws -> Int? {
    try options[option].map {
      guard let number = Int($0.trimmed) else { throw Refusal(.invalidInput, "--\(option) takes a number") }
      return number
    }
  }
}
