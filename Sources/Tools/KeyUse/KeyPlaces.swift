/// Where ssh and git use a key.
package struct KeyPlaces: Encodable, Sendable {
  /// Names and patterns, as they were given.
  package internal(set) var hosts: [String] = []
  /// Whether git's global settings name it.
  package internal(set) var git: Bool = false
  package internal(set) var repositories: [String] = []

  /// Empty if it is used nowhere.
  package var notes: [String] {
    (hosts.isEmpty ? [] : ["ssh to " + hosts.joined(separator: " ")]) + (git ? ["git"] : [])
      + repositories.map { "git in " + $0 }
  }
}
