import BiodEventLoop
import BiodGTK
import BiodRequestStory

/// Names beside their values. It takes no room while it has none.
@Loop struct FactTable {
  let widget: Widget
  private let cells = (0..<6).map { _ in
    (name: Label().styled("dim-label"), value: Label(width: 25).widened())
  }

  init() { widget = Widget.grid(cells.map { [$0.name, $0.value] }).styled("facts") }

  func show(_ facts: [RequestStory.Fact]) {
    for (index, cell) in cells.enumerated() {
      (cell.name.text, cell.value.text) = facts.dropFirst(index).first.map { ($0.name, $0.value) } ?? ("", "")
    }
    widget.isVisible = !facts.isEmpty
  }
}
