/// The name under which a helper keeps a secret: TOOL/PLACE#USER. Its parts are escaped, so no two share a name.
package struct SecretName: Equatable, Sendable {
  package let tool: String
  package let place: [UInt8]
  package let user: [UInt8]

  package init(tool: String, place: [UInt8], user: [UInt8]) {
    (self.tool, self.place, self.user) = (tool, place, user)
  }

  /// Nil if no helper of that tool would have given this name.
  package init?(_ name: String, tool: String) {
    let parts = Array(name.utf8.dropFirst(tool.utf8.count + 1)).split(
      separator: UInt8(ascii: "#"), omittingEmptySubsequences: false)
    guard parts.count == 2 else { return nil }
    self.init(tool: tool, place: parts[0].percentUnescaped, user: parts[1].percentUnescaped)
    guard text.utf8.elementsEqual(name.utf8) else { return nil }
  }

  /// What the names of all users at this place start with.
  package var prefix: String { "\(tool)/\(Self.escape(place))#" }
  package var text: String { prefix + Self.escape(user) }

  private static func escape(_ part: [UInt8]) -> String {
    String(
      decoding: part.percentEscaped { (0x21...0x7e).contains($0) && $0 != UInt8(ascii: "#") }, as: UTF8.self)
  }
}
