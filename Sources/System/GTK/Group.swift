import BiodCGTK
import BiodEventLoop

/// A titled list of rows on a page.
@Loop package final class Group: Widget {
  private var shown: [(row: Row, widget: Widget)] = []

  /// `actions` go beside the title.
  package init(
    _ title: String, _ description: String = "", actions: [Row.Action] = []
  ) {
    super.init(adw_preferences_group_new())
    adw_preferences_group_set_title(c(), escaped(title))
    adw_preferences_group_set_description(c(), escaped(description))
    // An empty suffix would keep room for a heading that is not there.
    guard !actions.isEmpty else { return }
    let suffix = Widget.line(spacing: 6, actions.map(\.button))
    adw_preferences_group_set_header_suffix(c(), suffix.styled("beside-title").c())
  }

  /// One that holds a single widget, and no rows.
  package convenience init(holding widget: Widget) {
    self.init("")
    adw_preferences_group_add(c(), widget.c())
  }

  package func addAboveRows(_ widget: Widget) {
    adw_preferences_group_add(c(), widget.c())
    // libadwaita has put it under them, in the same box.
    gtk_widget_insert_after(widget.c(), gtk_widget_get_parent(widget.c()), nil)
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
