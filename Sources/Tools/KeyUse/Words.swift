extension String {
  /// Whether it means the same to ssh and to a shell as it does to a person.
  func isPlain(orAmong marks: String = "") -> Bool {
    // A letter such as U+0D4E makes one `Character` with whatever is next to it, be that a space or a semicolon.
    let pieces = Array(self) + unicodeScalars.filter(\.isASCII).map(Character.init)
    return !isEmpty && " \(self) ".count == count + 2
      && pieces.allSatisfy { $0.isLetter || $0.isNumber || ("._-" + marks).contains($0) }
  }

  /// As one word of a shell's command.
  var quoted: String {
    isPlain(orAmong: "/")
      ? self : "'" + unicodeScalars.map { $0 == "'" ? #"'\''"# : String($0) }.joined() + "'"
  }
}
