import BiodCGTK
import BiodEventLoop

/// A window of pages, with a switcher in its title bar.
@Loop package final class PreferencesWindow: Window {
  package init(_ title: String, of application: Application) {
    super.init(adw_preferences_window_new())
    gtk_window_set_application(c(), application.c())
    gtk_window_set_title(c(), title)
    gtk_window_set_modal(c(), 0)
    // The switcher needs more room as the text grows.
    var dots = GValue()
    g_object_get_property(
      Object(UnsafeMutableRawPointer(gtk_settings_get_default())).c(), "gtk-xft-dpi", &dots)
    let scale = max(1, Double(g_value_get_int(&dots)) / (96 * 1024))
    gtk_window_set_default_size(c(), Int32(680 * (1 + scale) / 2), Int32(540 * (1 + scale) / 2))
    adw_preferences_window_set_search_enabled(c(), 0)
    named(title).close(on: "<Control>w|<Control>q")
  }

  /// `refresh` is called when the page comes into view, and when the user returns to the window.
  package func addPage(_ title: String, icon: String, _ groups: [Group], refresh: @escaping @Loop () -> Void)
  {
    let page = Widget(adw_preferences_page_new())
    adw_preferences_page_set_title(page.c(), title)
    adw_preferences_page_set_icon_name(page.c(), icon)
    for group in groups { adw_preferences_page_add(page.c(), group.c()) }
    adw_preferences_window_add(c(), page.c())
    page.on("map", refresh)
    onActiveChange { [self] in if isActive, gtk_widget_get_mapped(page.c()) != 0 { refresh() } }
  }

  /// Shows a short message for a while, and has it spoken.
  package func toast(_ text: String) {
    adw_preferences_window_add_toast(c(), adw_toast_new(escaped(text)))
    announce(text)
  }
}

/// What one row of a `Group` says, and its buttons.
package struct Row: Equatable {
  package struct Action: Equatable {
    let title: String
    let icon: String?
    let run: @Loop () async -> Void

    package init(_ title: String, icon: String? = nil, _ run: @escaping @Loop () async -> Void) {
      (self.title, self.icon, self.run) = (title, icon, run)
    }

    package static func == (left: Action, right: Action) -> Bool { left.title == right.title }

    @Loop var button: Button { Button(title, icon: icon).onClick { [run] in Loop.spawn(run) } }
  }

  let title: String
  let subtitle: String
  let icon: String?
  let iconStyle: String?
  let note: String?
  let actions: [Action]

  /// `note` is a few words at the row's end.
  package init(
    _ title: String, _ subtitle: String = "", icon: String? = nil, iconStyle: String? = nil,
    note: String? = nil,
    actions: [Action] = []
  ) {
    (self.title, self.subtitle, self.note, self.actions) = (title, subtitle, note, actions)
    (self.icon, self.iconStyle) = (icon, iconStyle)
  }

  @Loop var widget: Widget {
    let row = Widget(adw_action_row_new())
    adw_preferences_row_set_title(row.c(), escaped(title))
    adw_action_row_set_subtitle(row.c(), escaped(subtitle))
    if let icon {
      let image = Widget.icon(icon)
      if let iconStyle { image.styled(iconStyle) }
      adw_action_row_add_prefix(row.c(), image.c())
    }
    let notes = note.map { [Label($0).styled("dim-label", "numeric").centred()] } ?? []
    for suffix in notes as [Widget] + actions.map(\.button) { adw_action_row_add_suffix(row.c(), suffix.c()) }
    row.describe(as: [subtitle, note ?? ""].filter { !$0.isEmpty }.joined(separator: ", "))
    return row.named(title)
  }
}

/// A titled list of rows on a page.
@Loop package final class Group: Widget {
  private var shown: [(row: Row, widget: Widget)] = []

  /// `actions` and `control` go beside the title.
  package init(
    _ title: String, _ description: String = "", actions: [Row.Action] = [], control: Widget? = nil
  ) {
    super.init(adw_preferences_group_new())
    adw_preferences_group_set_title(c(), escaped(title))
    adw_preferences_group_set_description(c(), escaped(description))
    let suffix = Widget.line(spacing: 6, actions.map(\.button) + [control?.centred()].compactMap { $0 })
    adw_preferences_group_set_header_suffix(c(), suffix.styled("beside-title").c())
  }

  /// Leading rows that are unchanged stay, and the focus stays at its place in the list.
  package func show(_ rows: [Row]) {
    let kept = zip(shown, rows).prefix { $0.row == $1 }.count
    let focused = shown[kept...].firstIndex { $0.widget.holdsFocus }
    for (_, widget) in shown[kept...] { adw_preferences_group_remove(c(), widget.c()) }
    shown[kept...] = ArraySlice(rows[kept...].map { ($0, $0.widget) })
    for (_, widget) in shown[kept...] { adw_preferences_group_add(c(), widget.c()) }
    if let focused { shown.prefix(focused + 1).last?.widget.focus() }
  }
}
