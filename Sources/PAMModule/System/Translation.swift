import BiodCPAM

/// The `PhraseCode` of one of the module's own sentences. `scripts/messages` collects the literals.
func phrase(_ pattern: StaticString, _ value: Text? = nil) -> Text {
  PhraseCode.sentence(text(pattern), values: value.map { [PhraseCode.verbatim($0)] } ?? [])
}

/// In the language that the host has set, if any. The catalogues are in libc's own folder, so nothing is set up here.
func translated(_ code: Text) -> Text {
  var reader = PhraseReader()
  reader.translate = { pattern, plural in
    // gettext may return one of its arguments, and has the catalogue's header under the empty text.
    guard !pattern.isEmpty else { return nil }
    let domain = text("biod").terminated
    return pattern.terminated.withUnsafeBufferPointer { one in
      guard let plural else { return bytes(of: dgettext(domain, one.baseAddress)) }
      return plural.pattern.terminated.withUnsafeBufferPointer {
        bytes(of: dngettext(domain, one.baseAddress, $0.baseAddress, plural.count))
      }
    }
  }
  return reader.text(of: code)
}
