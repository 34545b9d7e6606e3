import Accounts
import Posix
import Sodium

extension Letter {
  /// The RFC 5322 message. Nothing that a user has typed is in it but the address, which `Mailbox` has
  /// checked: a stranger could otherwise register someone's email under a "name" that is a lure.
  func message(from sender: String, named name: String) -> String {
    let (subject, action) =
      switch purpose {
      case .verify: ("Confirm your email address", "confirm that this address is yours")
      case .signIn: ("Your sign-in link", "sign in")
      case .reset: ("Reset your password", "choose a new password")
      }
    let lines: [String] =
      [
        "From: \(Self.phrase(name)) <\(sender)>", "To: \(recipient)", "Subject: \(subject)",
        "Date: \(Timestamp(milliseconds: written).forMail)",
        "Message-ID: <\(id)\(sender.drop { $0 != "@" })>",
        "Auto-Submitted: auto-generated", "MIME-Version: 1.0", "Content-Type: text/plain; charset=utf-8",
        "Content-Transfer-Encoding: 8bit", "",
        "Open this link to \(action) at \(name):", "", link, "",
        "It works once, within \(purpose.lifetimeInWords).",
        "If you did not ask for it, you can ignore this mail.", "",
      ] + (clearsAccount == true ? [LinkPurpose.clearingWarning, ""] : [])
    return lines.joined(separator: "\r\n")
  }

  /// A display name, in RFC 2047's encoded words unless it is plain.
  private static func phrase(_ name: String) -> String {
    if name.allSatisfy({ $0.isASCII && ($0.isLetter || $0.isNumber || $0 == " ") }) { return name }
    // Eleven scalars are at most 44 bytes, which keeps a word under the 75 allowed.
    let scalars = Array(name.unicodeScalars)
    return stride(from: 0, to: scalars.count, by: 11).map {
      "=?utf-8?B?\(Base64.standard.encode(Array(String(String.UnicodeScalarView(scalars[$0...].prefix(11))).utf8)))?="
    }.joined(separator: "\r\n ")
  }
}
