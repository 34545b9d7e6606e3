/// A line of Assuan, the protocol between gpg-agent and a pinentry.
package struct AssuanLine: Sendable {
  /// Without its line's end.
  package static let sizeLimit: Int = 1000

  package let bytes: [UInt8]
  /// The command, or OK, ERR, D, S or INQUIRE. It is in upper case, and empty for a comment or a blank line.
  package let word: String
  /// What follows that, unescaped.
  package let argument: [UInt8]

  package init(_ text: String) { self.init(bytes: Array(text.utf8)) }

  package init(bytes: [UInt8]) {
    self.bytes = bytes.last == UInt8(ascii: "\r") ? bytes.dropLast() : bytes
    let first = self.bytes.prefix { !$0.isBlank }
    word = first.first == UInt8(ascii: "#") ? "" : String(decoding: first, as: UTF8.self).uppercased()
    let rest = self.bytes[first.endIndex...]
    argument = (word == "D" ? rest.dropFirst() : rest.drop(while: \.isBlank)).percentUnescaped
  }

  /// As many lines as it takes.
  package static func data(_ value: [UInt8]) -> [AssuanLine] {
    stride(from: 0, to: value.count, by: 300).map {
      AssuanLine(bytes: "D ".utf8 + value[$0...].prefix(300).percentEscaped { $0 >= 0x20 })
    }
  }

  package var text: String { String(decoding: argument, as: UTF8.self) }

  /// Of an OPTION, which may be written as `name=value`, `name value` or `--name`.
  package var option: (name: String, value: String)? {
    guard word == "OPTION" else { return nil }
    let isGap = { (byte: UInt8) in byte.isBlank || byte == UInt8(ascii: "=") }
    let name = argument.drop { $0 == UInt8(ascii: "-") }.prefix { !isGap($0) }
    return (
      String(decoding: name, as: UTF8.self),
      String(decoding: argument[name.endIndex...].drop(while: isGap), as: UTF8.self)
    )
  }
}
