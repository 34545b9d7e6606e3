import BiodConsole
import BiodDaemonConsole
import BiodPosix
import BiodProtocol

extension Command {
  static let chipList = Command(
    name: "chip list", syntax: "[--reader NUMBER]", summary: "List the prints on a reader's own chip",
    details: "A stale print is one that no user of this system has enrolled. It may be another system's.",
    examples: ["sudo biodctl chip list"], valued: ["reader"]
  ) { run in
    let prints = try run.call(ListChip(reader: run.number("reader"))).prints
    try run.finish(prints, prints.isEmpty ? ["The chip holds no prints."] : prints.map(\.line))
  }

  static let chipPrune = Command(
    name: "chip prune", syntax: "[--reader NUMBER] [--yes] [ID...]",
    summary: "Delete stale prints from a reader's chip",
    details:
      "With no ID, all of them. If Windows or another Linux shares the reader, its prints count as stale.",
    examples: ["sudo biodctl chip prune", "sudo biodctl chip prune 3f9a02c1"], operands: 0...1000,
    flags: ["yes"],
    valued: ["reader"]
  ) { run in
    let ids = run.options.operands.map { $0.lowercased() }
    let stale = try run.call(ListChip(reader: run.number("reader"))).prints
      .filter { $0.user == nil && (ids.isEmpty || ids.contains($0.id)) }
    if let missing = ids.first(where: { id in !stale.contains { $0.id == id } }) {
      throw Refusal(.notFound, "No stale print has the id \(missing). See: sudo biodctl chip list")
    }
    if !stale.isEmpty {
      for print in stale { say(print.line) }
      try run.confirm("Delete these from the chip? Another system that enrolled them will lose them.")
    }
    for (reader, prints) in Dictionary(grouping: stale, by: \.reader) {
      try run.call(PruneChip(reader: reader, prints: prints.map(\.id)))
    }
    try run.finish(["deleted": stale.count], ["Stale prints deleted: \(stale.count)."])
  }

  static let chipClear = Command(
    name: "chip clear", syntax: "[--reader NUMBER] [--yes]",
    summary: "Delete every print from a reader's chip",
    details: """
      For a full chip that cannot list its prints. Delete the fingers enrolled on it first. If Windows or another
      Linux shares the reader, it loses its prints.
      """, examples: ["sudo biodctl chip clear"], flags: ["yes"], valued: ["reader"]
  ) { run in
    let reader = try run.number("reader")
    try run.confirm("Delete every print from the chip? Another system that enrolled any will lose them.")
    try run.call(ClearChip(reader: reader))
    try run.finish(["cleared": true], ["The chip holds no prints now."])
  }
}

extension ChipPrint {
  fileprivate var line: String {
    "reader \(reader)  \(id)  "
      + (user.map { "\($0) \(finger?.rawValue ?? "")" } ?? "stale  \(label)").trimmed
  }
}
