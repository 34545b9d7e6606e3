// How a sentence travels from where it is made to the program that shows it, which alone knows the person's language.
// The PAM module is Embedded Swift and cannot import this target, so it compiles this file through a symbolic link.
//
// A code is UTF-8, in which six control bytes mark the parts that are not shown as they are:
//   1 PATTERN [2 PLURAL 2 COUNT] (3 CODE)... 4   an English pattern to translate, and a value for each of {0}, {1}, ...
//   5 TEXT 4                                     text that is of use only at a terminal
//   6 CODE 4                                     what a window has in its place

package enum PhraseCode {
  package typealias Bytes = [UInt8]

  fileprivate enum Mark: UInt8 {
    case pattern = 1
    case plural, value, end, forTerminal, forWindow
  }

  /// Text that is shown as it is, whatever it holds.
  package static func verbatim(_ text: some Sequence<UInt8>) -> Bytes {
    text.map { Mark(rawValue: $0) == nil ? $0 : UInt8(ascii: "?") }
  }

  package static func forTerminal(_ text: some Sequence<UInt8>) -> Bytes {
    [Mark.forTerminal.rawValue] + verbatim(text) + [Mark.end.rawValue]
  }

  package static func forWindow(_ code: Bytes) -> Bytes {
    [Mark.forWindow.rawValue] + code + [Mark.end.rawValue]
  }

  /// `count` is in decimal digits, and fills `{n}`. Each of `values` is a code.
  package static func sentence(
    _ pattern: Bytes, plural: (pattern: Bytes, count: Bytes)? = nil, values: [Bytes]
  ) -> Bytes {
    var code = [Mark.pattern.rawValue] + pattern
    if let plural { for part in [plural.pattern, plural.count] { code += [Mark.plural.rawValue] + part } }
    for value in values { code += [Mark.value.rawValue] + value }
    return code + [Mark.end.rawValue]
  }
}

/// Turns a code into text. Any bytes will do for a code, and for a translation.
package struct PhraseReader {
  package typealias Bytes = [UInt8]
  private typealias Mark = PhraseCode.Mark

  private static var depthLimit: Int { 8 }
  /// Of one sentence, since a pattern may repeat a value.
  private static var sizeLimit: Int { 64 << 10 }

  /// Nil leaves a pattern in English.
  package var translate: (_ pattern: Bytes, _ plural: (pattern: Bytes, count: UInt)?) -> Bytes? = { _, _ in
    nil
  }
  /// Gets the text that is no pattern, such as a name.
  package var quote: (Bytes) -> Bytes = { $0 }
  package var isForTerminal: Bool = true
  /// What fills `{who}`.
  package var who: Bytes?

  package init() {}

  package func text(of code: Bytes) -> Bytes {
    var rest = code[...]
    return read(&rest, depth: 0)
  }

  /// Reads as far as the end of a value.
  private func read(_ rest: inout ArraySlice<UInt8>, depth: Int) -> Bytes {
    var text = Bytes()
    while depth < Self.depthLimit {
      if case let plain = takeText(&rest), !plain.isEmpty { text += quote(plain) }
      if take(.pattern, &rest) {
        text += readSentence(&rest, depth: depth)
      } else if take(.forTerminal, &rest) {
        if case let part = takeText(&rest), isForTerminal { text += part }
      } else if take(.forWindow, &rest) {
        if case let part = read(&rest, depth: depth + 1), !isForTerminal { text += part }
      } else {
        break
      }
      _ = take(.end, &rest)
    }
    return text
  }

  private func readSentence(_ rest: inout ArraySlice<UInt8>, depth: Int) -> Bytes {
    let pattern = takeText(&rest)
    var plural: (pattern: Bytes, count: UInt)?
    var values: [(name: Bytes, text: Bytes)] = who.map { [([0x77, 0x68, 0x6f], quote($0))] } ?? []
    if take(.plural, &rest), case let other = takeText(&rest), take(.plural, &rest) {
      let digits = takeText(&rest)
      plural = (other, digits.reduce(0) { $0 &* 10 &+ UInt($1 & 0xf) })
      values.append(([UInt8(ascii: "n")], digits))
    }
    var digit = UInt8(ascii: "0")
    while digit <= UInt8(ascii: "9"), take(.value, &rest) {
      values.append(([digit], read(&rest, depth: depth + 1)))
      digit += 1
    }
    let english = plural.flatMap { $0.count == 1 ? nil : $0.pattern } ?? pattern
    // A translation that has lost a value, or names one that is not there, would say something else.
    let chosen = translate(pattern, plural).flatMap { translation -> Bytes? in
      let (own, needed) = (pieces(of: translation).names, pieces(of: english).names)
      let isWhole = needed.allSatisfy { $0 == [UInt8(ascii: "n")] || own.contains($0) }
      return isWhole && own.allSatisfy { name in values.contains { $0.name == name } } ? translation : nil
    }
    let (texts, names) = pieces(of: chosen ?? english)
    var text = texts[0]
    for (name, after) in zip(names, texts.dropFirst()) where text.count < Self.sizeLimit {
      text += values.first { $0.name == name }?.text ?? [UInt8(ascii: "{")] + name + [UInt8(ascii: "}")]
      text += after
    }
    return text
  }

  /// The names of a pattern's placeholders, and the texts before, between and after them.
  private func pieces(of pattern: Bytes) -> (texts: [Bytes], names: [Bytes]) {
    var (texts, names, rest) = ([Bytes](), [Bytes](), pattern[...])
    while let open = rest.firstIndex(of: UInt8(ascii: "{")),
      let close = rest[open...].firstIndex(of: UInt8(ascii: "}"))
    {
      texts.append(Bytes(rest[..<open]))
      names.append(Bytes(rest[(open + 1)..<close]))
      rest = rest[(close + 1)...]
    }
    return (texts + [Bytes(rest)], names)
  }

  private func takeText(_ rest: inout ArraySlice<UInt8>) -> Bytes {
    let text = rest.prefix { Mark(rawValue: $0) == nil }
    rest = rest[text.endIndex...]
    return Bytes(text)
  }

  private func take(_ mark: Mark, _ rest: inout ArraySlice<UInt8>) -> Bool {
    rest.first == mark.rawValue && rest.popFirst() != nil
  }
}
