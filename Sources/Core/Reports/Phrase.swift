/// Text for a person, which the program that shows it can translate. Its description is in English.
///
/// `scripts/messages` collects the literals that follow `Phrase(`, so write each as one literal, and as a whole sentence.
package struct Phrase: Hashable, Sendable, CustomStringConvertible {
  /// A literal, in which each interpolation becomes a placeholder: `{0}`, `{1}` and so on.
  package struct Pattern: ExpressibleByStringInterpolation, StringInterpolationProtocol {
    fileprivate var text: [UInt8] = []
    fileprivate var values: [[UInt8]] = []

    package init(stringLiteral: String) { text = Array(stringLiteral.utf8) }

    package init(stringInterpolation: Pattern) { self = stringInterpolation }

    package init(literalCapacity: Int, interpolationCount: Int) {}

    package mutating func appendLiteral(_ literal: String) { text += literal.utf8 }

    package mutating func appendInterpolation(_ value: Phrase) {
      appendLiteral("{\(values.count)}")
      values.append(value.code)
    }

    package mutating func appendInterpolation<Value>(_ value: Value) {
      appendInterpolation(Phrase(verbatim: "\(value)"))
    }
  }

  /// See `PhraseCode`.
  package let code: [UInt8]

  private init(code: [UInt8]) { self.code = code }

  package init(_ pattern: Pattern) { code = PhraseCode.sentence(pattern.text, values: pattern.values) }

  /// `{n}` stands for the count. Both forms must interpolate the same values, in the same order.
  package init(_ count: Int, one: Pattern, other: Pattern) {
    code = PhraseCode.sentence(
      one.text, plural: (other.text, Array(String(count.magnitude).utf8)), values: other.values)
  }

  /// Text that is never translated.
  package init(verbatim text: String) { code = PhraseCode.verbatim(text.utf8) }

  /// Text that is never translated, and that windows and notifications leave out.
  package init(forTerminal text: String) { code = PhraseCode.forTerminal(text.utf8) }

  package init(joining parts: [Phrase], with separator: String) {
    code = Array(parts.map(\.code).joined(separator: separator.utf8))
  }

  /// One sentence, and then the next.
  package static func + (first: Phrase, second: Phrase) -> Phrase {
    Phrase(joining: [first, second], with: " ")
  }

  /// With a remedy that takes a terminal, such as a command.
  package func advising(_ remedy: String) -> Phrase {
    Phrase(code: code + Phrase(forTerminal: " " + remedy).code)
  }

  /// With other words for a terminal, which are never translated.
  package func orAtTerminal(_ text: String) -> Phrase {
    Phrase(code: PhraseCode.forWindow(code) + PhraseCode.forTerminal(text.utf8))
  }

  /// A caller's own words within a sentence, which a window sets apart.
  package init(quoting words: some StringProtocol) { self = Phrase("“\(words)”").orAtTerminal(String(words)) }

  package var description: String { String(decoding: PhraseReader().text(of: code), as: UTF8.self) }
}

/// It is one string: English or, where the encoder has `codesPhrases`, the code. Either decodes.
extension Phrase: Codable {
  package static let codesPhrases: CodingUserInfoKey? = CodingUserInfoKey(rawValue: "codesPhrases")

  package init(from decoder: any Decoder) throws { code = Array(try String(from: decoder).utf8) }

  package func encode(to encoder: any Encoder) throws {
    let isCoded = Self.codesPhrases.flatMap { encoder.userInfo[$0] as? Bool } == true
    try (isCoded ? String(decoding: code, as: UTF8.self) : description).encode(to: encoder)
  }
}

extension [Phrase] {
  /// The first twenty, for a sentence.
  package var abridged: Phrase {
    let first = Phrase(joining: Array(prefix(20)), with: ", ")
    return count > 20
      ? Phrase(count - 20, one: "\(first) and {n} more", other: "\(first) and {n} more") : first
  }
}
