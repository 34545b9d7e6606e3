import BiodCGTK
import BiodEventLoop

/// What one row of a `Group` says, and its buttons.
package struct Row: Equatable {
  package struct Action: Equatable {
    let title: String
    let icon: String?
    let name: String?
    let style: String?
    let run: @Loop () async -> Void

    /// `name` is for a screen reader, where the title alone would not say what the button acts on.
    package init(
      _ title: String, icon: String? = nil, name: String? = nil, style: String? = nil,
      _ run: @escaping @Loop () async -> Void
    ) {
      (self.title, self.icon, self.name, self.style, self.run) = (title, icon, name, style, run)
    }

    package static func == (left: Action, right: Action) -> Bool { left.title == right.title }

    @Loop var button: Button {
      let button = Button(title, icon: icon).onClick { [run] in Loop.spawn(run) }
      if let name { button.named(name) }
      if let style { button.styled(style) }
      return button
    }
  }

  private let title: String
  private let subtitle: String
  private let icon: String?
  private let iconStyle: String?
  private let note: String?
  private let isOn: Bool?
  private let actions: [Action]
  private let click: Action?

  /// `note` is a few words at the row's end. With `click` the whole row is a button: it leads to another page or, given
  /// `isOn`, works a switch.
  package init(
    _ title: String, _ subtitle: String = "", icon: String? = nil, iconStyle: String? = nil,
    note: String? = nil,
    isOn: Bool? = nil, actions: [Action] = [], click: (@Loop () async -> Void)? = nil
  ) {
    (self.title, self.subtitle, self.note, self.actions) = (title, subtitle, note, actions)
    (self.icon, self.iconStyle, self.isOn, self.click) = (
      icon, iconStyle, isOn, click.map { Action(title, $0) }
    )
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
    if let run = click?.run { makeClickable(row) { Loop.spawn(run) } }
    row.describe(as: [subtitle, note ?? ""].filter { !$0.isEmpty }.joined(separator: ", "))
    return row.named(title)
  }

  @Loop private func makeClickable(_ row: Widget, _ click: @escaping @Loop () -> Void) {
    guard let isOn else {
      let arrow = Widget.icon("go-next-symbolic")
      withExtendedLifetime(arrow) { adw_action_row_add_suffix(row.c(), arrow.c()) }
      gtk_list_box_row_set_activatable(row.c(), 1)
      return row.on("activated", click)
    }
    let toggle = Widget(gtk_switch_new()).centred()
    gtk_switch_set_active(toggle.c(), isOn.c)
    toggle.on("notify::active", click)
    adw_action_row_add_suffix(row.c(), toggle.c())
    adw_action_row_set_activatable_widget(row.c(), toggle.c())
    toggle.named(title)
  }
}
