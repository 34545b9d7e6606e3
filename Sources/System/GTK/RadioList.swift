import BiodCGTK
import BiodEventLoop

/// Options of which at most one is chosen. It takes no room while it is empty.
@Loop package final class RadioList: Widget {
  package var onChoice: @Loop (Int) -> Void = { _ in }
  private var buttons: [Widget] = []
  private var isChoosing = false

  package init() {
    super.init(gtk_box_new(GTK_ORIENTATION_VERTICAL, 0))
    setRole(GTK_ACCESSIBLE_ROLE_RADIO_GROUP)
    isVisible = false
  }

  /// `width` is in characters.
  package func show(_ titles: [String], width: Int32) {
    for button in buttons { gtk_box_remove(c(), button.c()) }
    buttons = []
    for (index, title) in titles.enumerated() {
      let button = Widget(gtk_check_button_new())
      let label = Label(title, width: width)
      withExtendedLifetime(label) { gtk_check_button_set_child(button.c(), label.c()) }
      if let first = buttons.first { gtk_check_button_set_group(button.c(), first.c()) }
      button.on("toggled") { [weak self, weak button] in
        if let button, self?.isChoosing == false, gtk_check_button_get_active(button.c()) != 0 {
          self?.onChoice(index)
        }
      }
      gtk_box_append(c(), button.named(title).c())
      buttons.append(button)
    }
    isVisible = !titles.isEmpty
  }

  /// `onChoice` is not told. Nil chooses none.
  package func choose(_ chosen: Int?) {
    isChoosing = true
    for (index, button) in buttons.enumerated() {
      gtk_check_button_set_active(button.c(), (index == chosen).c)
    }
    isChoosing = false
  }
}
