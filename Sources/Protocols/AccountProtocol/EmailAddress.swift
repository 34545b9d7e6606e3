import BiodPosix

/// An address in RFC 5322's form, with RFC 6532's letters, and a dot in its domain. It is in lower case,
/// and holds nothing that could end a mail header or an SMTP command.
package struct EmailAddress: Equatable, Sendable {
  package static let advice: String = "Please enter a valid email address"

  package let local: String
  package let domain: String

  package init?(_ typed: String) {
    guard typed.utf8.count <= 1024 else { return nil }
    let scalars = Array(typed.trimmed.unicodeScalars)
    guard let at = scalars.lastIndex(of: "@"), let local = Self.localPart(scalars[..<at]),
      Self.isDomain(scalars[(at + 1)...])
    else { return nil }
    self.local = String(String.UnicodeScalarView(local)).lowercased()
    domain = String(String.UnicodeScalarView(scalars[(at + 1)...])).lowercased()
    // RFC 5321's limits.
    guard self.local.utf8.count <= 64, text.utf8.count <= 254 else { return nil }
  }

  /// A new address must show all that it holds, or it could pass for another. One that was taken before this rule
  /// still signs in.
  package init?(new typed: String) {
    self.init(typed)
    if text.unicodeScalars.contains(where: \.properties.isDefaultIgnorableCodePoint) { return nil }
  }

  package var text: String { "\(local)@\(domain)" }

  /// With no quote or backslash that it can do without, since those make no other mailbox.
  private static func localPart(_ scalars: ArraySlice<Unicode.Scalar>) -> ArraySlice<Unicode.Scalar>? {
    guard scalars.count > 2, scalars.first == "\"", scalars.last == "\"" else {
      return isDotAtom(scalars) ? scalars : nil
    }
    var (content, isEscaped) = (ArraySlice<Unicode.Scalar>(), false)
    for scalar in scalars.dropFirst().dropLast() {
      guard (" "..."~").contains(scalar) || isLetterOrDigit(scalar), isEscaped || scalar != "\"" else {
        return nil
      }
      isEscaped = !isEscaped && scalar == "\\"
      if !isEscaped { content += scalar == "\"" || scalar == "\\" ? ["\\", scalar] : [scalar] }
    }
    return isEscaped ? nil : isDotAtom(content) ? content : ["\""] + content + ["\""]
  }

  private static func isDotAtom(_ scalars: ArraySlice<Unicode.Scalar>) -> Bool {
    let marks = "!#$%&'*+-/=?^_`{|}~".unicodeScalars
    return labels(scalars).allSatisfy {
      !$0.isEmpty && $0.allSatisfy { isLetterOrDigit($0) || marks.contains($0) }
    }
  }

  private static func isDomain(_ scalars: ArraySlice<Unicode.Scalar>) -> Bool {
    labels(scalars).count > 1
      && labels(scalars).allSatisfy { label in
        (1...63).contains(label.count) && label.first != "-" && label.last != "-"
          && label.allSatisfy { isLetterOrDigit($0) || $0 == "-" }
      }
  }

  private static func labels(_ scalars: ArraySlice<Unicode.Scalar>) -> [ArraySlice<Unicode.Scalar>] {
    scalars.split(separator: ".", omittingEmptySubsequences: false)
  }

  /// Not the Kelvin sign, whose lower case is a plain k: two mailboxes would become one account.
  private static func isLetterOrDigit(_ scalar: Unicode.Scalar) -> Bool {
    switch scalar.properties.generalCategory {
    case .uppercaseLetter, .lowercaseLetter, .titlecaseLetter, .modifierLetter, .otherLetter, .decimalNumber,
      .nonspacingMark, .spacingMark:
      scalar != "\u{212a}"
    default: false
    }
  }
}
