import BiodCGTK
import BiodEventLoop

/// A window of pages, with tabs in its title bar or, where they do not fit there, at its foot. One more page can
/// stand in front of them.
@Loop package final class TabbedWindow: Window {
  private let application: Application
  private let pages = Widget(adw_view_stack_new())
  private let front = Widget(adw_bin_new())
  private let header = Widget(adw_header_bar_new())
  private let topTabs = Widget(adw_view_switcher_title_new())
  private let bottomTabs = Widget(adw_view_switcher_bar_new())
  private let toasts = Widget(adw_toast_overlay_new())
  private let menu = Object(UnsafeMutableRawPointer(g_menu_new()))
  private let back: Button
  private var lastToast: Object?
  private var goBack: (@Loop () -> Void)?

  /// `backName` and `menuName` are those of the title bar's two buttons.
  package init(_ title: String, of application: Application, backName: String, menuName: String) {
    (self.application, back) = (application, Button(backName, icon: "go-previous-symbolic"))
    super.init(adw_application_window_new(application.c()))
    gtk_window_set_title(c(), title)
    adw_view_switcher_title_set_title(topTabs.c(), title)
    adw_view_switcher_title_set_stack(topTabs.c(), pages.c())
    adw_view_switcher_bar_set_stack(bottomTabs.c(), pages.c())
    topTabs.on("notify::title-visible") { [self] in placeTabs() }
    adw_header_bar_pack_start(header.c(), back.onClick { [self] in goBack?() }.c())
    addMenuButton(named: menuName)
    for body in [pages, front] { gtk_widget_set_vexpand(body.c(), 1) }
    // Toasts lie over this part alone, and so never over the tabs.
    let body = Widget.column(spacing: 0, [pages, front])
    adw_toast_overlay_set_child(toasts.c(), body.c())
    let content = Widget.column(spacing: 0, [header, toasts, bottomTabs])
    withExtendedLifetime([body, content]) { adw_application_window_set_content(c(), content.c()) }
    let scale = (1 + Self.textScale) / 2
    gtk_window_set_default_size(c(), Int32(780 * scale), Int32(600 * scale))
    named(title).close(on: "<Control>w|<Control>q")
    addAction("back", keys: ["<Alt>Left", "Escape"]) { [self] in goBack?() }
    showTabs()
  }

  /// `shown` is called each time that the page comes into view.
  package func addTab(_ title: String, icon: String, _ page: Widget, shown: @escaping @Loop () -> Void) {
    adw_view_stack_page_set_icon_name(adw_view_stack_add_titled(pages.c(), page.c(), icon, title), icon)
    page.on("map", shown)
  }

  package func addMenuItem(
    _ title: String, id: String, keys: [String] = [], _ run: @escaping @Loop () -> Void
  ) {
    addAction(id, keys: keys, run)
    g_menu_append(menu.c(), title, "win." + id)
  }

  /// Puts a page in front of the tabs. With `back`, the title bar has a button for that.
  package func show(_ page: Widget, title: String, back goBack: (@Loop () -> Void)?) {
    let heading = Widget(adw_window_title_new(title, ""))
    withExtendedLifetime(heading) { adw_header_bar_set_title_widget(header.c(), heading.c()) }
    guard UnsafeMutableRawPointer(adw_bin_get_child(front.c())) != page.raw else { return }
    setFront(page, back: goBack)
    announce(title)
  }

  package func showTabs() {
    adw_header_bar_set_title_widget(header.c(), topTabs.c())
    setFront(nil, back: nil)
  }

  /// Shows a short message for a while, and has it spoken.
  package func toast(_ text: String) {
    // The newest is the one that matters, and would otherwise wait in line.
    if let lastToast { adw_toast_dismiss(lastToast.c()) }
    let toast = Object(UnsafeMutableRawPointer(adw_toast_new(escaped(text))))
    toast.on("dismissed") { [weak self, raw = toast.raw] in
      if self?.lastToast?.raw == raw { self?.lastToast = nil }
    }
    lastToast = toast
    adw_toast_overlay_add_toast(toasts.c(), toast.c())
    announce(text)
  }

  package func showAbout(
    icon: String, version: String, developer: String, comments: String, translators: String
  ) {
    let about = Widget(adw_about_window_new())
    adw_about_window_set_application_name(about.c(), gtk_window_get_title(c()))
    adw_about_window_set_application_icon(about.c(), icon)
    adw_about_window_set_version(about.c(), version)
    adw_about_window_set_developer_name(about.c(), developer)
    adw_about_window_set_comments(about.c(), escaped(comments))
    adw_about_window_set_translator_credits(about.c(), translators)
    adw_about_window_set_license_type(about.c(), GTK_LICENSE_MIT_X11)
    gtk_window_set_transient_for(about.c(), c())
    gtk_window_present(about.c())
  }

  private func setFront(_ page: Widget?, back goBack: (@Loop () -> Void)?) {
    adw_bin_set_child(front.c(), page?.c())
    (self.goBack, back.isVisible) = (goBack, goBack != nil)
    (front.isVisible, pages.isVisible) = (page != nil, page == nil)
    placeTabs()
    // Or the focus could fall to a toast, which would then stay.
    guard isShown else { return }
    gtk_window_set_focus(c(), nil)
    gtk_widget_child_focus((page ?? pages).c(), GTK_DIR_TAB_FORWARD)
  }

  private func placeTabs() {
    adw_view_switcher_bar_set_reveal(
      bottomTabs.c(), (pages.isVisible && adw_view_switcher_title_get_title_visible(topTabs.c()) != 0).c)
  }

  private func addMenuButton(named name: String) {
    let button = Widget(gtk_menu_button_new()).named(name)
    gtk_menu_button_set_icon_name(button.c(), "open-menu-symbolic")
    gtk_menu_button_set_menu_model(button.c(), menu.c())
    gtk_menu_button_set_primary(button.c(), 1)
    gtk_widget_set_tooltip_text(button.c(), name)
    // The button inside it has the focus.
    Widget(gtk_widget_get_first_child(button.c())).named(name)
    withExtendedLifetime(button) { adw_header_bar_pack_end(header.c(), button.c()) }
  }

  private func addAction(_ id: String, keys: [String], _ run: @escaping @Loop () -> Void) {
    let action = Object(UnsafeMutableRawPointer(g_simple_action_new(id, nil)))
    action.on("activate", run)
    withExtendedLifetime(action) { g_action_map_add_action(c(), action.c()) }
    if !keys.isEmpty { addShortcut(keys.joined(separator: "|"), for: "win." + id) }
  }
}
