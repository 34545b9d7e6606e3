import BiodAccounts
import BiodPosix
import BiodTextFormats

extension ServerSettings {
  /// The settings under one heading, each with where it was said.
  struct Section: Sendable {
    let title: String
    var values: [String: (text: String, place: String)] = [:]

    /// Where its heading is. The first section needs none.
    var place: String?

    subscript(name: String) -> String? { values[name]?.text }

    /// Nil if it is not set. `convert` gives nil for a value that is not `expected`.
    func value<Value>(_ name: String, _ expected: String, _ convert: (String) -> Value?) throws -> Value? {
      try values[name].map { text, place in
        guard let value = convert(text) else {
          throw BadSetting("\(place): \(name) takes \(expected)")
        }
        return value
      }
    }

    func required(_ name: String) throws -> String {
      guard let text = self[name] else {
        throw BadSetting((place.map { "\($0): " } ?? "") + "[\(title)] needs \(name) = …")
      }
      return text
    }

    /// The contents of the file that a setting names.
    func file(_ name: String) throws -> [UInt8] { try ServerSettings.read(required(name), namedBy: name) }

    func number(_ name: String, in range: ClosedRange<Int>) throws -> Int? {
      try value(name, "a number from \(range.lowerBound) to \(range.upperBound)") {
        Int($0).flatMap { range.contains($0) ? $0 : nil }
      }
    }

    func flag(_ name: String) throws -> Bool? {
      let truths = [
        "yes": true, "true": true, "on": true, "1": true, "no": false, "false": false, "off": false,
        "0": false,
      ]
      return try value(name, "yes or no") { truths[$0.lowercased()] }
    }

    /// Empty if it is not set. One item that `convert` refuses spoils the whole.
    func list<Item>(_ name: String, _ expected: String, _ convert: (String) -> Item?) throws -> [Item] {
      try value(name, expected) { text in
        let words = SettingsFile.items(in: text)
        let items = words.compactMap(convert)
        return items.count == words.count ? items : nil
      } ?? []
    }
  }
}
