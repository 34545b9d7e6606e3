/// A name, for comparing and as a key. It is its bytes, as it is to the user database and the store.
/// `String` takes two spellings of one accented letter for equal, and so two users for one.
package struct Name: Hashable, Sendable {
  private let bytes: [UInt8]

  package init(_ text: String) { bytes = Array(text.utf8) }
}

/// Bytes that are not UTF-8. They are refused, since repairing them would make different names equal.
package struct NotText: Error, CustomStringConvertible {
  package let description: String
}

extension String {
  /// `what` starts the error's sentence.
  package init(exactly bytes: [UInt8], what: String) throws(NotText) {
    guard let text = String(validating: bytes, as: UTF8.self) else {
      throw NotText(description: "\(what) is not UTF-8. Use a UTF-8 locale, and names in UTF-8")
    }
    self = text
  }
}

extension Sequence<String> {
  /// Each name once, in order.
  package var distinct: [String] {
    var seen: Set<Name> = []
    return filter { seen.insert(Name($0)).inserted }
  }
}
