extension String {
  /// This text with nothing left in it that a terminal or log would act on, or that reorders a line.
  package var printable: String {
    if utf8.allSatisfy({ (0x20..<0x7f).contains($0) }) { return self }
    let acting: [Unicode.GeneralCategory] = [.control, .format, .lineSeparator, .paragraphSeparator]
    return String(
      UnicodeScalarView(unicodeScalars.map { acting.contains($0.properties.generalCategory) ? "?" : $0 }))
  }

  package var trimmed: String {
    String(drop(while: \.isWhitespace).reversed().drop(while: \.isWhitespace).reversed())
  }
}

/// Writes one line to standard error, which systemd sends to the journal.
package func log(_ message: String) { Descriptor.errors.show("biod: \(message.printable)\n") }
