import BiodKit
import BiodPosix

/// `~/.ssh/biod/config`: which key each host takes. A rule that a newer one hides is kept, to apply again once
/// that is undone.
struct HostRules {
  struct Rule {
    var hosts: HostPatterns
    let keyID: String
    let socket: String
  }

  private static let heading =
    "# biodctl key use writes the Match blocks below, and biodctl key unuse removes them."
  private static let includedByUser = "# The Include line for this file is yours, and biodctl leaves it."

  /// Whether the line that includes this file is biodctl's to remove.
  var ownsInclude = false
  /// Newest first.
  private var rules: [Rule] = []
  /// What the user has added to the file.
  private var ownLines: [String] = []

  init() {}

  /// A rule may also begin with `Host`, as those of earlier releases do.
  init(text: String) {
    let lines = ConfigLine.all(in: text)
    ownsInclude = !lines.contains { $0.text == Self.includedByUser }
    for block in lines.filter({ ![Self.heading, Self.includedByUser].contains($0.text) }).blocks {
      guard let rule = Self.rule(in: block) else {
        ownLines += block.map(\.text)
        continue
      }
      rules.append(rule)
      let added = block.dropFirst().filter { !Self.isWrittenForRule($0, of: rule.keyID) }.map(\.text)
      if !added.isEmpty { ownLines += ["Host \(rule.hosts)"] + added }
    }
  }

  var isEmpty: Bool { rules.isEmpty && ownLines.isEmpty }
  var keyIDs: [String] { rules.map(\.keyID) }

  func keyID(for host: String) -> String? { rules.first { $0.hosts.include(host) }?.keyID }

  /// Without the names and patterns that a newer rule has taken.
  func hosts(using keyID: String) -> [String] {
    rules.enumerated().filter { $1.keyID == keyID }.flatMap { index, rule in
      let left = rule.hosts.named.filter { host in !rules[..<index].contains { $0.hosts.include(host) } }
      return left.isEmpty ? [] : left + rule.hosts.exceptions
    }
  }

  mutating func add(_ new: Rule) {
    let again = Set(new.hosts.named.map { $0.lowercased() })
    for index in rules.indices where rules[index].keyID == new.keyID {
      rules[index].hosts = HostPatterns(
        unchecked: rules[index].hosts.words.filter { !again.contains($0.lowercased()) })
    }
    rules = [new] + rules.filter { !$0.hosts.named.isEmpty }
  }

  mutating func remove(keyID: String) { rules.removeAll { $0.keyID == keyID } }

  /// ssh adds up the `IdentityFile`s of all the blocks that match, so each block leaves out the newer ones' hosts.
  /// `originalhost` is the name as it was typed: unlike `Host`, it never matches an alias by its `HostName`.
  func text(in folder: SetupFolder) throws -> String {
    guard rules.isEmpty || folder.path.isPlain(orAmong: "/ @+,=:&()") else {
      throw Refusal(
        .invalidInput, "ssh's settings cannot name \(folder.path). Set HOME to a plainer link to it.")
    }
    let blocks = rules.enumerated().flatMap { index, rule in
      let taken = rules[..<index].map(\.hosts).filter(rule.hosts.mayOverlap).map {
        " !originalhost " + $0.list
      }
      let check = "sh \(folder["has-key"].quoted) \(rule.socket) \(rule.keyID)"
      return [
        "Match originalhost \(rule.hosts.list)\(taken.joined()) exec \"\(check)\"",
        "  IdentityAgent " + rule.socket,
        "  IdentitiesOnly yes",
        "  IdentityFile \"\(folder[rule.keyID + ".pub"])\"",
        "  Include \"\(folder[rule.keyID + ".certificates"])\"",
      ]
    }
    let lines = ownLines + [Self.heading] + (ownsInclude ? [] : [Self.includedByUser]) + blocks
    return lines.map { $0 + "\n" }.joined()
  }

  private static func rule(in block: [ConfigLine]) -> Rule? {
    let files = block.values(of: "identityfile").compactMap {
      $0.split(separator: "/.ssh/biod/").dropFirst().last
    }
    guard let first = block.first, let socket = block.values(of: "identityagent").first,
      let keyID = files.first?.prefix(while: { $0 != "." })
    else { return nil }
    let words =
      switch (first.keyword, first.arguments.first) {
      case ("host", _): first.arguments
      case ("match", "originalhost"):
        first.arguments.dropFirst().prefix(1).flatMap { $0.split(separator: ",").map(String.init) }
      default: [String]()
      }
    return words.isEmpty
      ? nil : Rule(hosts: HostPatterns(unchecked: words), keyID: String(keyID), socket: socket)
  }

  private static func isWrittenForRule(_ line: ConfigLine, of keyID: String) -> Bool {
    ["identityagent", "identitiesonly"].contains(line.keyword) || line.value.contains("/\(keyID).")
  }
}
