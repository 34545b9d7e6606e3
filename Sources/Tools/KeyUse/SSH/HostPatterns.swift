import BiodKit
import BiodPosix

/// Hosts as ssh_config names them: by a name, by a pattern with `*` or `?`, and after `!` as exceptions.
package struct HostPatterns: CustomStringConvertible, Sendable {
  let words: [String]

  init(unchecked words: [String]) { self.words = words }

  /// Nil if there are none.
  package init?(typed: [String]) throws {
    words = typed.flatMap { $0.split { $0 == " " || $0 == "," } }.map(String.init)
    guard !typed.isEmpty else { return nil }
    // An IPv6 address has at least two colons, so one alone comes before a port.
    let odd = words.first { word in
      !String(word.trimmingPrefix("!")).isPlain(orAmong: "*?:") || word.hasPrefix("-")
        || word.count { $0 == ":" } == 1 || word.utf8.count > 255
    }
    if let odd {
      throw Refusal(.invalidInput, "\(odd.prefix(60)) is not a host. Give a name alone, such as github.com.")
    }
    guard !samples.isEmpty else {
      throw Refusal(.invalidInput, "That names no host. Give one such as github.com, or '*' for all.")
    }
  }

  /// Those that are not exceptions.
  var named: [String] { words.filter { !$0.hasPrefix("!") } }
  var exceptions: [String] { words.filter { $0.hasPrefix("!") } }

  package var description: String { words.joined(separator: " ") }

  /// As `Match` takes them.
  var list: String { words.joined(separator: ",") }

  /// A host for each name and pattern, to ask ssh about. The second filling is for when an exception has the first.
  var samples: [String] {
    named.compactMap { pattern in
      ["x", "q0q"].map { pattern.replacing("*", with: $0).replacing("?", with: $0.prefix(1)) }
        .first(where: include)
    }
  }

  func include(_ host: String) -> Bool {
    named.contains { host.matches($0) } && !exceptions.contains { host.matches(String($0.dropFirst())) }
  }

  /// False only if no host is among both.
  func mayOverlap(_ other: HostPatterns) -> Bool {
    named.contains { one in
      other.named.contains { two in one.matches(two) || two.matches(one) || one.isPattern && two.isPattern }
    }
  }
}

extension String {
  fileprivate var isPattern: Bool { contains(where: \.isWildcard) }

  fileprivate func matches(_ pattern: String) -> Bool { lowercased().matches(glob: pattern.lowercased()) }
}

extension Character {
  fileprivate var isWildcard: Bool { self == "*" || self == "?" }
}
