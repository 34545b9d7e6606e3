import BiodCGTK
import BiodEventLoop

/// A picture, a heading and a few words, in place of what cannot be shown or is not there yet.
@Loop package final class StatusPage: Widget {
  package init(_ title: String, _ text: String, icon: String, actions: [Row.Action] = []) {
    super.init(adw_status_page_new())
    adw_status_page_set_icon_name(c(), icon)
    adw_status_page_set_title(c(), title)
    adw_status_page_set_description(c(), escaped(text))
    let buttons = Widget.column(spacing: 12, actions.map { $0.button.styled("pill") }).centred()
    if !actions.isEmpty { withExtendedLifetime(buttons) { adw_status_page_set_child(c(), buttons.c()) } }
  }
}
