import BiodPosix
import BiodReports

// Text in the user's language, for windows and notifications. `scripts/messages` collects the literals.

package func translate(_ pattern: Phrase.Pattern) -> String { Phrase(pattern).translated() }

package func translate(_ count: Int, one: Phrase.Pattern, other: Phrase.Pattern) -> String {
  Phrase(count, one: one, other: other).translated()
}

package enum Language {
  /// It goes by biod's catalogue, so a language that has none gets English from left to right.
  package static let isRightToLeft: Bool = {
    // Translators: give "rtl" if the language runs from right to left, and otherwise "ltr".
    Phrase("ltr").translated(isolatingValues: false) == "rtl"
  }()
}

extension Phrase {
  /// Whatever was interpolated is made printable. `who` is the subject of a request's sentence.
  package func translated(who: String? = nil) -> String {
    translated(who: who, isolatingValues: Language.isRightToLeft)
  }

  /// An isolated value keeps its own direction, and does not change that of the words round it.
  fileprivate func translated(who: String? = nil, isolatingValues: Bool) -> String {
    func text(_ bytes: [UInt8]) -> String { String(decoding: bytes, as: UTF8.self) }
    var reader = PhraseReader()
    (reader.isForTerminal, reader.who) = (false, who.map { Array($0.utf8) })
    reader.translate = { pattern, plural in
      Array(Catalogue.lookUp(text(pattern), plural: plural.map { (text($0.pattern), $0.count) }).utf8)
    }
    reader.quote = { bytes in
      let value = text(bytes).printable
      // What only parts two values runs with the sentence.
      let isIsolated = isolatingValues && !value.allSatisfy(", ".contains)
      return Array((isIsolated ? "\u{2068}\(value)\u{2069}" : value).utf8)
    }
    return text(reader.text(of: code))
  }
}

extension Error {
  package var translated: String { ((self as? Refusal)?.phrase ?? Phrase(verbatim: "\(self)")).translated() }
}

extension Timestamp {
  package var translatedDate: String {
    // Translators: a date, such as March 1, 2026, in the format of strftime(3).
    local(as: translate("%B %-d, %Y"))
  }
}
