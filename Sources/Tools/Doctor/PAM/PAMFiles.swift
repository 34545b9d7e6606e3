import BiodPosix

/// Reads PAM's configuration as libpam does. Only a space or a tab parts words, so a carriage return is in one.
enum PAMFiles {
  /// Nil if the service has no file.
  static func path(of service: String) -> String? {
    let paths = service.hasPrefix("/") ? [service] : ["/etc/pam.d/", "/usr/lib/pam.d/"].map { $0 + service }
    return paths.first(where: Files.exists)
  }

  /// A service with no `auth` line has those of `other`.
  static func stack(of service: String) -> PAMStack {
    let own = lines(of: service) ?? []
    return PAMStack(lines: own.isEmpty ? lines(of: "other") ?? [] : own)
  }

  /// Nil if the file cannot be read, or is among the `including` ones, and so includes itself.
  private static func lines(of service: String, depth: Int = 0, including: [String] = []) -> [PAMStack.Line]?
  {
    guard let path = path(of: service), !including.contains(path), let bytes = try? Files.read(path) else {
      return nil
    }
    return rules(in: bytes).flatMap { number, words -> [PAMStack.Line] in
      func line(_ control: String, module: String? = nil) -> PAMStack.Line {
        PAMStack.Line(
          control: PAMControl(control), module: module, arguments: Array(words.dropFirst(3)),
          place: "\(path):\(number)", depth: depth)
      }
      func included(_ name: String?, depth: Int) -> [PAMStack.Line] {
        name.flatMap { lines(of: $0, depth: depth, including: including + [path]) } ?? [line("required")]
      }
      let type = words.first?.lowercased().trimmingPrefix("-")
      let (control, target) = (words.dropFirst().first ?? "", words.dropFirst(2).first)
      switch (type, control.lowercased()) {
      case ("account", _), ("password", _), ("session", _): return []
      case ("@include", _): return included(control, depth: depth)
      case (_, "include"): return included(target, depth: depth)
      case (_, "substack"):
        var opening = line(control)
        opening.opensSubstack = true
        return [opening] + included(target, depth: depth + 1)
      case ("auth", _): return [line(control, module: target?.split(separator: "/").last.map(String.init))]
      default: return [line(control)]
      }
    }
  }

  /// The words of each rule, and the number of its first line. A backslash continues a line with no comment.
  private static func rules(in bytes: [UInt8]) -> [(number: Int, words: [String])] {
    var rules: [(number: Int, text: [UInt8])] = []
    var isContinued = false
    for (number, line) in zip(
      1..., bytes.split(separator: UInt8(ascii: "\n"), omittingEmptySubsequences: false))
    {
      var text = line.prefix { $0 != UInt8(ascii: "#") }
      guard let last = text.lastIndex(where: { !isBlank($0) }) else { continue }
      if !isContinued { rules.append((number, [])) }
      isContinued = text.count == line.count && text[last] == UInt8(ascii: "\\")
      if isContinued { text = text[..<last] }
      rules[rules.count - 1].text += text + [UInt8(ascii: " ")]
    }
    return rules.map { ($0.number, words(in: $0.text[...])) }
  }

  /// What stands in brackets is one word.
  private static func words(in text: ArraySlice<UInt8>) -> [String] {
    var words: [String] = []
    var rest = text.drop(while: isBlank)
    while let first = rest.first {
      let isBracketed = first == UInt8(ascii: "[")
      let word =
        isBracketed ? rest.dropFirst().prefix { $0 != UInt8(ascii: "]") } : rest.prefix { !isBlank($0) }
      words.append(String(decoding: word, as: UTF8.self))
      rest = rest[word.endIndex...].dropFirst().drop(while: isBlank)
    }
    return words
  }

  private static func isBlank(_ byte: UInt8) -> Bool {
    byte == UInt8(ascii: " ") || byte == UInt8(ascii: "\t")
  }
}
