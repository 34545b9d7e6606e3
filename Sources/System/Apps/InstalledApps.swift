import BiodCGLib
import BiodEventLoop

/// An entry of the desktop's menu.
package struct InstalledApp: Sendable {
  /// In the user's language.
  package let name: String
  /// A name in the theme, or a file's path.
  package let icon: String?
  package let command: [String]

  /// It reads every desktop file.
  @Loop package static func all() -> [InstalledApp] {
    let list = g_app_info_get_all()
    defer { g_list_free_full(list) { g_object_unref($0) } }
    return (0..<g_list_length(list)).compactMap { InstalledApp(OpaquePointer(g_list_nth_data(list, $0))) }
  }

  /// Calls `body` at the first change after each call of `all`.
  @Loop package static func onChange(_ body: @escaping @Loop () -> Void) {
    let callback: @convention(c) (gpointer?) -> Void = { Callback<Void>.call($0, ()) }
    g_signal_connect_data(
      UnsafeMutableRawPointer(g_app_info_monitor_get()), "changed",
      unsafeBitCast(callback, to: GCallback.self),
      Callback<Void>.retain { _ in body() }, nil, G_CONNECT_SWAPPED)
  }

  /// Where `PATH` has a program.
  package static func path(of program: String) -> String? { take(g_find_program_in_path(program)) }

  private init?(_ info: OpaquePointer?) {
    var (count, words) = (gint(0), UnsafeMutablePointer<UnsafeMutablePointer<gchar>?>?.none)
    guard g_app_info_should_show(info) != 0, let line = g_app_info_get_commandline(info),
      let title = g_app_info_get_name(info), g_shell_parse_argv(line, &count, &words, nil) != 0, let words
    else { return nil }
    defer { g_strfreev(words) }
    name = String(cString: title)
    icon = g_app_info_get_icon(info).flatMap { take(g_icon_to_string($0)) }
    command = (0..<Int(count)).compactMap { words[$0].map { String(cString: $0) } }
  }
}

private func take(_ string: UnsafeMutablePointer<gchar>?) -> String? {
  defer { g_free(string) }
  return string.map { String(cString: $0) }
}
