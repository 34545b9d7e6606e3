import BiodCGTK
import BiodEventLoop

@Loop package class Window: Widget {
  package enum Input {
    /// Any key but a modifier.
    case key
    /// A mouse button, or a touch.
    case click
  }

  /// The widget whose description was last announced.
  private var announcer: Widget?

  override init(_ object: UnsafeMutableRawPointer) {
    super.init(object)
    on("notify::focus-widget") { [weak self] in self?.forgetAnnouncement() }
  }

  /// A dialog with no title bar, as large as its content. Escape asks to close it.
  package convenience init(dialog title: String, over parent: Window? = nil, _ content: Widget) {
    self.init(adw_window_new())
    setRole(GTK_ACCESSIBLE_ROLE_DIALOG)
    let handle = Widget(gtk_window_handle_new())
    gtk_window_handle_set_child(handle.c(), content.c())
    adw_window_set_content(c(), handle.c())
    gtk_window_set_title(c(), title)
    gtk_window_set_resizable(c(), 0)
    if let parent {
      gtk_window_set_transient_for(c(), parent.c())
      gtk_window_set_modal(c(), 1)
    }
    named(title).close(on: "Escape")
  }

  package var isActive: Bool { gtk_window_is_active(c()) != 0 }

  /// Does the slow part of showing it for the first time: its surface, styles and fonts.
  package func prepare() {
    gtk_widget_realize(c())
    gtk_widget_measure(c(), GTK_ORIENTATION_VERTICAL, -1, nil, nil, nil, nil)
  }

  /// Shows it in front, and asks for the keyboard.
  package func present() {
    gtk_widget_realize(c())
    // X11's window managers keep a window at the back if its program last had input before the active one did.
    let surface = Object(UnsafeMutableRawPointer(gtk_native_get_surface(c())))
    guard g_type_check_instance_is_a(surface.c(), gdk_x11_surface_get_type()) != 0 else {
      return gtk_window_present(c())
    }
    let now = gdk_x11_get_server_time(surface.c())
    gdk_x11_surface_set_user_time(surface.c(), now)
    gtk_window_present_with_time(c(), now)
  }

  package func destroy() { gtk_window_destroy(c()) }

  package func copyToClipboard(_ text: String) { gdk_clipboard_set_text(gtk_widget_get_clipboard(c()), text) }

  package func setDefault(_ button: Button) { gtk_window_set_default_widget(c(), button.c()) }

  /// The window stays until it is hidden or destroyed.
  package func onCloseRequest(_ body: @escaping @Loop () -> Void) { on("close-request", body) }

  /// Called when it gets the keyboard, and when it loses it.
  package func onActiveChange(_ body: @escaping @Loop () -> Void) { on("notify::is-active", body) }

  /// Sees input before any widget does, and keeps from them whatever `allows` refuses.
  package func filterInput(_ allows: @escaping @Loop (Input) -> Bool) {
    let controller = Object(UnsafeMutableRawPointer(gtk_event_controller_legacy_new()))
    let filter = Callback<FilteredEvent>.retain { filtered in
      switch gdk_event_get_event_type(filtered.event) {
      case GDK_KEY_PRESS where gdk_key_event_is_modifier(filtered.event) == 0:
        filtered.isStopped = !allows(.key)
      case GDK_BUTTON_PRESS, GDK_BUTTON_RELEASE, GDK_TOUCH_BEGIN: filtered.isStopped = !allows(.click)
      default: break
      }
    }
    controller.connect("event", unsafeBitCast(filterCallback, to: GCallback.self), filter)
    gtk_event_controller_set_propagation_phase(controller.c(), GTK_PHASE_CAPTURE)
    gtk_widget_add_controller(c(), controller.c())
  }

  /// Has a screen reader say `text`. GTK has a call for that only from 4.14, but readers also speak a new
  /// description of the widget that has the focus.
  package func announce(_ text: String) {
    forgetAnnouncement()
    if gtk_window_get_focus(c()) == nil { gtk_widget_child_focus(c(), GTK_DIR_TAB_FORWARD) }
    guard var widget = gtk_window_get_focus(c()).map({ Widget($0) }), !text.isEmpty else { return }
    if g_type_check_instance_is_a(widget.c(), gtk_text_get_type()) != 0 {
      widget = Widget(gtk_widget_get_parent(widget.c()))
    }
    widget.overrideDescription(with: text)
    announcer = widget
  }

  /// Tells screen readers again where the focus is. GTK joins their bus only after a program's first window has
  /// appeared, so they miss that window.
  package func announceFocus() {
    guard let focus = gtk_window_get_focus(c()) else { return }
    let kept = announcer.take()
    gtk_window_set_focus(c(), nil)
    gtk_window_set_focus(c(), focus)
    announcer = kept
  }

  private func forgetAnnouncement() { announcer.take()?.overrideDescription(with: nil) }

  /// `keys` is as in "<Control>w|Escape".
  func close(on keys: String) { addShortcut(keys, for: "window.close") }

  func addShortcut(_ keys: String, for action: String) {
    let controller = gtk_shortcut_controller_new()
    gtk_shortcut_controller_add_shortcut(
      controller, gtk_shortcut_new(gtk_shortcut_trigger_parse_string(keys), gtk_named_action_new(action)))
    gtk_widget_add_controller(c(), controller)
  }
}

private final class FilteredEvent {
  let event: OpaquePointer?
  var isStopped = false

  init(_ event: OpaquePointer?) { self.event = event }
}

private let filterCallback: @convention(c) (gpointer?, OpaquePointer?) -> gboolean = { data, event in
  let filtered = FilteredEvent(event)
  Callback<FilteredEvent>.call(data, filtered)
  return filtered.isStopped.c
}
