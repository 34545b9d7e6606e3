import BiodCGLibText

/// GLib's INI parser, given a line at a time because its errors do not say where they are.
enum KeyFile {
  enum Line: Equatable, Sendable {
    case nothing
    case section(String)
    case setting(key: String, value: String)
    case malformed
  }

  static func parse(_ line: String) -> Line {
    let file = g_key_file_new()
    defer { g_key_file_free(file) }
    let text = "[.]\n" + line
    guard g_key_file_load_from_data(file, text, gsize(text.utf8.count), G_KEY_FILE_NONE, nil) != 0 else {
      return .malformed
    }
    if let section = take(g_key_file_get_groups(file, nil)).dropFirst().first { return .section(section) }
    guard let key = take(g_key_file_get_keys(file, ".", nil, nil)).first,
      let value = g_key_file_get_value(file, ".", key, nil)
    else { return .nothing }
    defer { g_free(value) }
    return .setting(key: key, value: String(cString: value))
  }

  private static func take(_ strings: UnsafeMutablePointer<UnsafeMutablePointer<gchar>?>?) -> [String] {
    guard let strings else { return [] }
    defer { g_strfreev(strings) }
    return (0..<Int(g_strv_length(strings))).compactMap { strings[$0].map { String(cString: $0) } }
  }
}
