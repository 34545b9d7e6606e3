import BiodCGTK
import BiodEventLoop

/// Text that wraps. It takes no room while it is empty.
@Loop package final class Label: Widget {
  /// `width` is in characters, so that windows grow with the size of text.
  package init(_ text: String = "", width: Int32 = -1, centred: Bool = false) {
    super.init(gtk_label_new(nil))
    gtk_label_set_wrap(c(), (width > 0).c)
    gtk_label_set_wrap_mode(c(), PANGO_WRAP_WORD_CHAR)
    gtk_label_set_width_chars(c(), width)
    gtk_label_set_max_width_chars(c(), width)
    gtk_label_set_justify(c(), centred ? GTK_JUSTIFY_CENTER : GTK_JUSTIFY_LEFT)
    gtk_label_set_xalign(c(), centred ? 0.5 : 0)
    gtk_label_set_yalign(c(), 0)
    self.text = text
  }

  package var text: String {
    get { String(cString: gtk_label_get_text(c())) }
    set {
      if newValue != text { gtk_label_set_text(c(), newValue) }
      isVisible = !newValue.isEmpty
    }
  }
}

@Loop package final class Button: Widget {
  /// With an `icon`, the title is its tooltip and its name.
  package init(_ title: String, icon: String? = nil) {
    super.init(icon.map { gtk_button_new_from_icon_name($0) } ?? gtk_button_new_with_label(title))
    gtk_widget_set_valign(c(), GTK_ALIGN_CENTER)
    guard icon != nil else { return }
    gtk_widget_set_tooltip_text(c(), title)
    styled("flat").named(title)
  }

  package func setTitle(_ title: String) { gtk_button_set_label(c(), title) }

  @discardableResult
  package func onClick(_ body: @escaping @Loop () -> Void) -> Self {
    on("clicked", body)
    return self
  }
}

/// One line of input. Enter presses the window's default button.
@Loop package final class Field: Widget {
  package let isSecret: Bool

  package init(_ text: String = "", isSecret: Bool = false) {
    self.isSecret = isSecret
    super.init(isSecret ? gtk_password_entry_new() : gtk_entry_new())
    if isSecret { gtk_password_entry_set_show_peek_icon(c(), 1) }
    gtk_text_set_activates_default(input.c(), 1)
    self.text = text
  }

  package var text: String {
    get { String(cString: gtk_editable_get_text(c())) }
    set { gtk_editable_set_text(c(), newValue) }
  }

  /// For searching a list.
  package init(searching placeholder: String) {
    isSecret = false
    super.init(gtk_search_entry_new())
    setPlaceholder(placeholder)
  }

  package func setPlaceholder(_ text: String) {
    gtk_text_set_placeholder_text(input.c(), text)
    named(text)
  }

  /// Hides the text again, if the user had asked to see it.
  package func conceal() { gtk_text_set_visibility(input.c(), 0) }

  package func onChange(_ body: @escaping @Loop () -> Void) { on("changed", body) }

  private var input: Widget { Widget(UnsafeMutableRawPointer(gtk_editable_get_delegate(c()))) }
}

/// A drop-down list.
@Loop package final class Choice<Value: Equatable>: Widget {
  private let values: [Value]

  /// `options` must not be empty.
  package init(_ options: [(title: String, value: Value)], selected: Value? = nil) {
    values = options.map(\.value)
    let titles = gtk_string_list_new(nil)
    for option in options { gtk_string_list_append(titles, option.title) }
    super.init(gtk_drop_down_new(titles, nil))
    gtk_drop_down_set_selected(c(), guint(values.firstIndex { $0 == selected } ?? 0))
    // The button inside it has the focus, and so must speak the choice.
    let button = Widget(gtk_widget_get_first_child(c()))
    let speak: @Loop () -> Void = { [raw] in
      button.named(options[Int(gtk_drop_down_get_selected(OpaquePointer(raw)))].title)
    }
    on("notify::selected", speak)
    speak()
  }

  package var value: Value { values[Int(gtk_drop_down_get_selected(c()))] }
}

/// Shows its content once it is clicked.
@Loop package final class Disclosure: Widget {
  private let expander: Widget

  package init(_ title: String, _ content: Widget) {
    expander = Widget(gtk_expander_new(title)).named(title)
    super.init(gtk_box_new(GTK_ORIENTATION_VERTICAL, 0))
    // Not inside the expander, which to a screen reader is a button, and so has no parts.
    let holder = Widget.column(spacing: 0, [content])
    holder.isVisible = false
    expander.on("notify::expanded") { [weak expander] in
      holder.isVisible = gtk_expander_get_expanded(expander?.c()) != 0
    }
    for part in [expander, holder] { gtk_box_append(c(), part.c()) }
  }

  package func close() { gtk_expander_set_expanded(expander.c(), 0) }
}

/// An app's icon. It takes no room while there is none.
@Loop package final class AppIcon: Widget {
  package init(side: Int32) {
    super.init(gtk_image_new())
    setRole(GTK_ACCESSIBLE_ROLE_PRESENTATION)
    gtk_image_set_pixel_size(c(), side)
  }

  /// `name` is one in the theme, or a file's path.
  package func show(_ name: String?) {
    let icon = name.flatMap { g_icon_new_for_string($0, nil) }
    gtk_image_set_from_gicon(c(), icon)
    isVisible = icon != nil
    if let icon { g_object_unref(UnsafeMutableRawPointer(icon)) }
  }
}
