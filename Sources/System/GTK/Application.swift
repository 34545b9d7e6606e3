import BiodCGTK
import BiodEventLoop

/// A program with windows, of which one runs in a session. `Loop` is its main loop.
@Loop package final class Application: Object {
  package struct NoDisplay: Error, CustomStringConvertible {
    package let description: String = "there is no display; run this in a graphical session"
  }

  /// Takes `id` as its name on the session bus. If another process has it, that one is activated and this is nil.
  package init?(id: String, name: String, icon: String, styles: String, isRightToLeft: Bool) throws {
    // These windows are small and still. Loading a GPU's driver would take longer than drawing them.
    g_setenv("GSK_RENDERER", "cairo", 1)
    // On X11, GTK loads it even so. The setting against that has moved in 4.16.
    let (variable, value) = gtk_get_minor_version() < 16 ? ("GDK_DEBUG", "gl-disable") : ("GDK_DISABLE", "gl")
    g_setenv(variable, value, 0)
    g_set_prgname(id)
    g_set_application_name(name)
    guard gtk_init_check() != 0 else { throw NoDisplay() }
    super.init(adw_application_new(id, GApplicationFlags(rawValue: 0)))
    _ = try checked { g_application_register(c(), nil, $0) }
    guard g_application_get_is_remote(c()) == 0 else {
      g_application_activate(c())
      g_dbus_connection_flush_sync(g_application_get_dbus_connection(c()), nil, nil)
      return nil
    }
    gtk_widget_set_default_direction(isRightToLeft ? GTK_TEXT_DIR_RTL : GTK_TEXT_DIR_LTR)
    gtk_window_set_default_icon_name(icon)
    let provider = Object(gtk_css_provider_new())
    gtk_css_provider_load_from_data(provider.c(), styles, -1)
    gtk_style_context_add_provider_for_display(
      gdk_display_get_default(), provider.c(), guint(GTK_STYLE_PROVIDER_PRIORITY_APPLICATION))
  }

  /// Called when the program is started again.
  package func onActivate(_ body: @escaping @Loop () -> Void) { on("activate", body) }
}
