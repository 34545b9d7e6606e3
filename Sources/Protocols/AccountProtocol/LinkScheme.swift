/// An app's own URL scheme, by which a mailed link's page hands the link to that app.
///
/// It is a domain name in reverse (RFC 8252, section 7.1). So it is never `https`, `javascript`, or one that a web
/// site can register.
package struct LinkScheme: Sendable, CustomStringConvertible {
  package static let header: String = "Biod-Link-Scheme"
  package static let advice: String =
    "a domain name in reverse, such as org.example.clinic, of up to 64 letters, digits, dots and -"

  package let description: String

  package init?(_ text: String) {
    guard text.utf8.count <= 64, text.first?.isLetter == true, text.contains("."),
      text.allSatisfy({ $0.isASCII && ($0.isLetter || $0.isNumber || ".-".contains($0)) })
    else { return nil }
    description = text.lowercased()
  }
}
