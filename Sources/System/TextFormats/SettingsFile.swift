import Posix

/// The settings in an INI file, as people really save them: with a byte order mark, CRLF, any letter case,
/// and `_` for `-`.
package struct SettingsFile {
  package struct Setting {
    /// In lower case, like `name`. It is empty before the first heading.
    package let section: String
    package let name: String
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
        entries.append((number, .setting(Setting(section: section, name: name, value: value.trimmed))))
      }
    }
  }
}
