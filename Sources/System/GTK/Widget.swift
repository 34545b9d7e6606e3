import BiodCGTK
import BiodEventLoop

/// Any of GTK's widgets. All text that these wrappers take is plain text, and never markup.
@Loop package class Widget: Object {
  package var isVisible: Bool {
    get { gtk_widget_get_visible(c()) != 0 }
    set { gtk_widget_set_visible(c(), newValue.c) }
  }

  package var isSensitive: Bool {
    get { gtk_widget_get_sensitive(c()) != 0 }
    set { gtk_widget_set_sensitive(c(), newValue.c) }
  }

  package var isFocusable: Bool {
    get { gtk_widget_get_focusable(c()) != 0 }
    set { gtk_widget_set_focusable(c(), newValue.c) }
  }

  /// Whether it or something in it has its window's focus, even while another window has the keyboard.
  var holdsFocus: Bool {
    guard let root = gtk_widget_get_root(c()), let focus = gtk_root_get_focus(root) else { return false }
    return UnsafeMutableRawPointer(focus) == raw || gtk_widget_is_ancestor(focus, c()) != 0
  }

  /// Whether it is on the screen now.
  package var isShown: Bool { gtk_widget_get_mapped(c()) != 0 }

  /// How much larger than usual the user wants text.
  static var textScale: Double {
    var dots = GValue()
    g_object_get_property(
      Object(UnsafeMutableRawPointer(gtk_settings_get_default())).c(), "gtk-xft-dpi", &dots)
    return max(1, Double(g_value_get_int(&dots)) / (96 * 1024))
  }

  package func focus() { gtk_widget_grab_focus(c()) }

  /// Adds CSS classes: libadwaita's, or the application's.
  @discardableResult
  package func styled(_ names: String...) -> Self {
    for name in names { gtk_widget_add_css_class(c(), name) }
    return self
  }

  /// Adds one of `names`, or none, and removes the others.
  package func setStyle(_ chosen: String?, among names: [String]) {
    for name in names { (name == chosen ? gtk_widget_add_css_class : gtk_widget_remove_css_class)(c(), name) }
  }

  /// It takes the spare width.
  package func widened() -> Self {
    gtk_widget_set_hexpand(c(), 1)
    return self
  }

  package func centred() -> Self {
    gtk_widget_set_halign(c(), GTK_ALIGN_CENTER)
    gtk_widget_set_valign(c(), GTK_ALIGN_CENTER)
    return self
  }

  /// Gives it the name that a screen reader speaks.
  @discardableResult
  package func named(_ name: String) -> Self {
    gtk_accessible_reset_relation(c(), GTK_ACCESSIBLE_RELATION_LABELLED_BY)
    update(GTK_ACCESSIBLE_PROPERTY_LABEL, to: name)
    return self
  }

  /// What a screen reader says after the name.
  package func describe(as description: String) {
    g_object_set_data_full(c(), "biod-description", g_strdup(description), g_free)
    overrideDescription(with: nil)
  }

  /// Nil brings back the description that it was given.
  func overrideDescription(with text: String?) {
    gtk_accessible_reset_relation(c(), GTK_ACCESSIBLE_RELATION_DESCRIBED_BY)
    let own = g_object_get_data(c(), "biod-description")?.assumingMemoryBound(to: CChar.self)
    update(GTK_ACCESSIBLE_PROPERTY_DESCRIPTION, to: text ?? own.map { String(cString: $0) } ?? "")
  }

  /// Tells a screen reader whether it is ready for input.
  package func setBusy(_ isBusy: Bool) {
    var (state, value) = (GTK_ACCESSIBLE_STATE_BUSY, GValue())
    gtk_accessible_state_init_value(state, &value)
    g_value_set_boolean(&value, isBusy.c)
    gtk_accessible_update_state_value(c(), 1, &state, &value)
  }

  /// Only before it is shown.
  func setRole(_ role: GtkAccessibleRole) {
    var value = GValue()
    g_value_init(&value, gtk_accessible_role_get_type())
    g_value_set_enum(&value, gint(role.rawValue))
    g_object_set_property(c(), "accessible-role", &value)
  }

  private func update(_ property: GtkAccessibleProperty, to text: String) {
    var (property, value) = (property, GValue())
    gtk_accessible_property_init_value(property, &value)
    defer { g_value_unset(&value) }
    g_value_set_string(&value, text)
    gtk_accessible_update_property_value(c(), 1, &property, &value)
  }
}

// Widgets that only arrange others.
extension Widget {
  package static func column(spacing: Int32, _ children: [Widget]) -> Widget {
    box(GTK_ORIENTATION_VERTICAL, spacing, children)
  }

  package static func line(spacing: Int32, evenly: Bool = false, _ children: [Widget]) -> Widget {
    let box = box(GTK_ORIENTATION_HORIZONTAL, spacing, children)
    gtk_box_set_homogeneous(box.c(), evenly.c)
    return box
  }

  package static func grid(_ rows: [[Widget]]) -> Widget {
    let grid = Widget(gtk_grid_new())
    gtk_grid_set_column_spacing(grid.c(), 12)
    for (top, row) in zip(Int32(0)..., rows) {
      for (left, cell) in zip(Int32(0)..., row) { gtk_grid_attach(grid.c(), cell.c(), left, top, 1, 1) }
    }
    return grid
  }

  /// As tall as `child`, unless the screen is too small for that.
  package static func scrolling(_ child: Widget) -> Widget {
    let scroller = Widget(gtk_scrolled_window_new())
    gtk_scrolled_window_set_child(scroller.c(), child.c())
    gtk_scrolled_window_set_policy(scroller.c(), GTK_POLICY_NEVER, GTK_POLICY_AUTOMATIC)
    gtk_scrolled_window_set_propagate_natural_height(scroller.c(), 1)
    gtk_viewport_set_scroll_to_focus(OpaquePointer(gtk_scrolled_window_get_child(scroller.c())), 1)
    gtk_widget_set_vexpand(scroller.c(), 1)
    scroller.isFocusable = false
    return scroller
  }

  package static func icon(_ name: String) -> Widget {
    let image = Widget(gtk_image_new_from_icon_name(name))
    image.setRole(GTK_ACCESSIBLE_ROLE_PRESENTATION)
    return image
  }

  private static func box(_ orientation: GtkOrientation, _ spacing: Int32, _ children: [Widget]) -> Widget {
    let box = Widget(gtk_box_new(orientation, spacing))
    for child in children { gtk_box_append(box.c(), child.c()) }
    return box
  }
}
