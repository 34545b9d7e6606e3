/// A line of ssh_config, or of what `ssh -G` prints.
struct ConfigLine {
  let text: String
  /// In lower case.
  let keyword: String
  /// All that follows the keyword.
  let value: String

  static func all(in text: String) -> [ConfigLine] { text.split(whereSeparator: \.isNewline).map(Self.init) }

  private init(_ line: Substring) {
    let isGap: (Character) -> Bool = { $0.isWhitespace || $0 == "=" }
    let word = line.drop(while: isGap).prefix { !isGap($0) }
    (text, keyword, value) = (
      String(line), word.lowercased(), String(line[word.endIndex...].drop(while: isGap))
    )
  }

  var arguments: [String] {
    value.split { $0.isWhitespace || $0 == "\"" }.prefix { !$0.hasPrefix("#") }.map(String.init)
  }

  fileprivate var beginsBlock: Bool { keyword == "host" || keyword == "match" }
}

extension [ConfigLine] {
  /// Cut before each `Host` and `Match`.
  var blocks: [[ConfigLine]] {
    reduce(into: []) { blocks, line in
      if line.beginsBlock || blocks.isEmpty { blocks.append([]) }
      blocks[blocks.count - 1].append(line)
    }
  }

  func values(of keyword: String) -> [String] { filter { $0.keyword == keyword }.map(\.value) }
}
