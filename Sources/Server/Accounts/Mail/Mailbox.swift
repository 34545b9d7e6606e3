import BiodAccountProtocol
import BiodIDNA
import BiodTextFormats

/// An email address, equal to every other spelling of the same mailbox.
package struct Mailbox: Equatable, Sendable {
  /// As its owner would write it.
  package let text: String
  /// With the domain as the DNS has it.
  package let ascii: String

  package init?(_ typed: String) {
    guard let address = EmailAddress(typed), let domain = address.domain.asciiDomain,
      // IDNA's mapping can turn a letter into punctuation, or make a name too long.
      let mapped = EmailAddress("\(address.local.composed)@\(domain)")
    else { return nil }
    (text, ascii) = (domain.contains("xn--") ? address.text.composed : mapped.text, mapped.text)
  }

  package static func == (one: Mailbox, other: Mailbox) -> Bool { one.ascii == other.ascii }

  init(checking typed: String) throws {
    guard let mailbox = Mailbox(typed) else {
      throw Problem(.invalidFields, EmailAddress.advice, faults: [.init(.email, EmailAddress.advice)])
    }
    self = mailbox
  }

  /// For an address that is to be given to an account.
  init(new typed: String) throws { try self.init(checking: EmailAddress(new: typed) == nil ? "" : typed) }

  /// An audit entry that belongs to no account cannot be erased with one, so it gets only part of the address.
  func forAudit(of account: String?) -> String {
    account == nil ? "\(String(ascii.unicodeScalars.prefix(1)))…@\(domain)" : text
  }

  package var domain: String { String(ascii.split(separator: "@").last ?? "") }

  var isGmail: Bool { ["gmail.com", "googlemail.com"].contains(domain) }

  /// Where its mail is likely to end up: the address with no `+` tag and, at Gmail, no dots. It is only for limits.
  var inbox: String {
    let local = ascii.unicodeScalars.dropLast(domain.unicodeScalars.count + 1).prefix { $0 != "+" }
    let ignored: [Unicode.Scalar] = isGmail ? ["\"", "."] : ["\""]
    return
      "\(String(String.UnicodeScalarView(local.filter { !ignored.contains($0) })))@\(isGmail ? "gmail.com" : domain)"
  }
}
