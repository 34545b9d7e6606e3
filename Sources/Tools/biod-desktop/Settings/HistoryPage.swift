import BiodEventLoop
import BiodGTK
import BiodKit
import BiodPosix
import BiodTranslation

/// The user's entries in the audit log, newest first and by day.
@Loop final class HistoryPage: Page {
  private static let step = 50
  /// How many of the daemon's pages a search reads before it asks whether to go on.
  private static let pagesPerStep = 25

  let list = GroupList([])
  private let search = Field(searching: translate("Search history"))
  private let top: Group
  private let ending = Group("")
  private var days: [String: Group] = [:]
  private var steps = 1
  /// Counts the loads, so that a slow one gives way to a later one.
  private var turn = 0

  init() {
    top = Group(holding: search)
    search.onChange { [self] in
      steps = 1
      Loop.spawn { [self] in try? await load() }
    }
  }

  func load() async throws {
    turn += 1
    let (own, words, wanted) = (
      turn, search.text.lowercased().split(whereSeparator: \.isWhitespace), steps * Self.step
    )
    var (found, next) = ([HistoryLine](), Int64?.none)
    for _ in 0..<steps * Self.pagesPerStep {
      let page = try await Biod().call(ReadHistory(user: nil, before: next))
      guard own == turn else { return }
      found += page.entries.map(HistoryLine.init).filter { $0.holds(words) }
      next = page.next
      if next == nil || found.count > wanted { break }
    }
    show(Array(found.prefix(wanted)), hasMore: next != nil || found.count > wanted, isSearch: !words.isEmpty)
  }

  private func show(_ lines: [HistoryLine], hasMore: Bool, isSearch: Bool) {
    let dated = lines.map { (day: $0.day, row: $0.row) }
    let byDay = Dictionary(grouping: dated, by: \.day)
    days = days.filter { byDay[$0.key] != nil }
    let groups = dated.map(\.day).distinct.map { day in
      let group = days[day] ?? Group(day)
      days[day] = group
      group.show(byDay[day, default: []].map(\.row))
      return group
    }
    let more = Row.Action(translate("Show More")) { [self] in
      steps += 1
      try? await load()
    }
    let nothing = Row(isSearch ? translate("No results found") : translate("Nothing has happened yet"))
    ending.show(
      hasMore ? [Row(translate("There are older entries"), actions: [more])] : lines.isEmpty ? [nothing] : [])
    list.show([top] + groups + [ending])
  }
}
