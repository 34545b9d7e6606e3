import BiodEventLoop
import BiodGTK
import BiodPosix

/// A list that may be too long to show whole, with a field to search it.
@Loop final class SearchedGroup {
  /// GTK takes a millisecond or two to make a row.
  private static let rowLimit = 30

  let group: Group
  private let kind: String
  private let search = Field()
  private var entries: [(text: String, row: @Loop () -> Row)] = []

  /// `kind` is what one entry is, such as "secret".
  init(of kind: String, _ description: String, actions: [Row.Action] = []) {
    self.kind = kind
    group = Group(kind.capitalised + "s", description, actions: actions, control: search)
    search.setPlaceholder("Find a \(kind)")
    search.isVisible = false
    search.onChange { [self] in update() }
  }

  func show<Item: Sendable>(
    _ items: [Item], searchedBy text: (Item) -> String, as row: @escaping @Loop (Item) -> Row
  ) {
    entries = items.map { item in (text(item).lowercased(), { @Loop in row(item) }) }
    search.isVisible = items.count > 10 || !search.text.isEmpty
    update()
  }

  private func update() {
    let wanted = search.text.trimmed.lowercased()
    let found = entries.filter { wanted.isEmpty || $0.text.firstRange(of: wanted) != nil }
    var rows = found.prefix(Self.rowLimit).map { $0.row() }
    if found.isEmpty { rows = [Row(entries.isEmpty ? "No \(kind)s yet" : "No \(kind) has that in its name")] }
    if found.count > rows.count {
      rows.append(Row("\(found.count - rows.count) more", "Search to find them"))
    }
    group.show(rows)
  }
}
