import BiodEventLoop
import BiodGTK
import BiodPosix
import BiodTranslation

/// A list that may be too long to show whole, with a field to search it.
@Loop final class SearchedGroup {
  /// GTK takes a millisecond or two to make a row.
  private static let rowLimit = 30

  let group: Group
  private let whenEmpty: String
  private let search: Field
  private var entries: [(text: String, row: @Loop () -> Row)] = []

  init(
    _ title: String, _ description: String, search placeholder: String, whenEmpty: String,
    actions: [Row.Action] = []
  ) {
    (self.whenEmpty, search) = (whenEmpty, Field(searching: placeholder))
    group = Group(title, description, actions: actions)
    group.addAboveRows(search.styled("above-rows"))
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
    if found.isEmpty { rows = [Row(entries.isEmpty ? whenEmpty : translate("No results found"))] }
    if case let rest = found.count - rows.count, rest > 0 {
      rows.append(Row(translate(rest, one: "{n} more", other: "{n} more"), translate("Search to find them")))
    }
    group.show(rows)
  }
}
