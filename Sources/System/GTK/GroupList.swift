import BiodCGTK
import BiodEventLoop

/// Groups, one under another, that scroll.
@Loop package final class GroupList: Widget {
  private var shown: [Group] = []

  package init(_ groups: [Group]) {
    super.init(adw_preferences_page_new())
    // Before 1.4, libadwaita keeps a page as narrow for large text as for small.
    if adw_get_minor_version() < 4 {
      let clamp = OpaquePointer(
        gtk_viewport_get_child(
          OpaquePointer(gtk_scrolled_window_get_child(OpaquePointer(gtk_widget_get_first_child(c()))))))
      adw_clamp_set_maximum_size(clamp, Int32(600 * Self.textScale))
      adw_clamp_set_tightening_threshold(clamp, Int32(400 * Self.textScale))
    }
    show(groups)
  }

  /// Leading groups that are unchanged stay.
  package func show(_ groups: [Group]) {
    let kept = zip(shown, groups).prefix { $0 === $1 }.count
    for group in shown[kept...] { adw_preferences_page_remove(c(), group.c()) }
    for group in groups[kept...] { adw_preferences_page_add(c(), group.c()) }
    shown = groups
  }
}
