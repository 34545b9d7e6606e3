import BiodPosix

/// The settings in an INI file, as people really save them: with a byte order mark, CRLF, any letter case,
/// and `_` for `-`.
package struct SettingsFile {
  package struct Setting {
    /// In lower case, like `name`. It is empty before the first heading.
    package let section: String
    package let name: String
    /// Without its quotes or its comment.
    package let value: String
  }

  /// What a line says.
  package enum Entry {
    case section(String)
    case setting(Setting)
    case malformed
  }

  package static let advice: String = "Write a setting as name = value, in UTF-8, or start the line with #."

  package private(set) var entries: [(line: Int, entry: Entry)] = []

  package init(_ text: String) {
    var section = ""
    let lines = text.trimmingPrefix("\u{feff}").split(
      omittingEmptySubsequences: false, whereSeparator: \.isNewline)
    for (number, line) in zip(1..., lines) where !String(line).trimmed.hasPrefix(";") {
      switch KeyFile.parse(String(line)) {
      case .nothing: break
      case .malformed: entries.append((number, .malformed))
      case .section(let name):
        section = name.trimmed.lowercased()
        entries.append((number, .section(section)))
      case .setting(let key, let value):
        let name = String(key.lowercased().map { $0 == "_" ? "-" : $0 })
        entries.append(
          (number, .setting(Setting(section: section, name: name, value: Self.value(in: value.trimmed)))))
      }
    }
  }

  /// The items of a value that is a list. No item holds a #, so any # starts a comment.
  package static func items(in value: String, partedBy marks: String = ",") -> [String] {
    value.prefix { $0 != "#" }.split { $0.isWhitespace || "\"'".contains($0) || marks.contains($0) }.map(
      String.init)
  }

  /// Quotes round a value keep all of it. A comment needs a space before it, since a secret may hold a #.
  private static func value(in text: String) -> String {
    if let quote = text.first, "\"'".contains(quote), let end = text.dropFirst().lastIndex(of: quote),
      case let rest = text[end...].dropFirst(),
      [nil, "#", rest.first == ";" ? nil : ";"].contains(rest.first { !$0.isWhitespace })
    {
      return String(text[..<end].dropFirst())
    }
    let comment = text.indices.first { text[$0].isWhitespace && text[$0...].dropFirst().first == "#" }
    return String(text[..<(comment ?? text.endIndex)]).trimmed
  }
}
