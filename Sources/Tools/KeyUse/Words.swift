extension String {
  /// Whether it means the same to ssh and to a shell as it does to a person.
  func isPlain(orAmong marks: String = "") -> Bool {
    !isEmpty && allSatisfy { $0.isLetter || $0.isNumber || ("._-" + marks).contains($0) }
  }

  /// As one word of a shell's command.
  var quoted: String {
    isPlain(orAmong: "/")
      ? self : "'" + unicodeScalars.map { $0 == "'" ? #"'\''"# : String($0) }.joined() + "'"
  }
}
