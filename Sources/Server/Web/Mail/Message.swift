import BiodAccounts
import BiodBase64
import BiodPosix

extension Letter {
  /// The RFC 5322 message. Nothing that a user has typed is in it but the address, which `Mailbox` has
  /// checked: a stranger could otherwise register someone's email under a "name" that is a lure.
  func message(from sender: String, named name: String, at origin: Origin) -> String {
    let (subject, body) =
      purpose.map { words(for: $0, name, origin) } ?? notice.map { words(for: $0, name, origin) } ?? ("", [])
    let lines: [String] =
      [
        "From: \(Self.phrase(name)) <\(sender)>", "To: \(recipient)", "Subject: \(subject)",
        "Date: \(Timestamp(milliseconds: written).forMail)",
        "Message-ID: <\(id)\(sender.drop { $0 != "@" })>",
        "Auto-Submitted: auto-generated", "MIME-Version: 1.0", "Content-Type: text/plain; charset=utf-8",
        "Content-Transfer-Encoding: 8bit", "",
      ] + body + [""]
    return lines.joined(separator: "\r\n")
  }

  private func words(for purpose: LinkPurpose, _ name: String, _ origin: Origin) -> (String, [String]) {
    let (subject, action) =
      switch purpose {
      case .verify where changesEmail == true:
        ("Confirm your new email address", "make this your account's address, in place of its present one,")
      case .verify: ("Confirm your email address", "confirm that this address is yours")
      case .signIn: ("Your sign-in link", "sign in")
      case .reset: ("Reset your password", "choose a new password")
      case .join: ("Create your account", "create your account")
      case .undo:
        ("Your email address was changed", "put this address back on your account, and sign everyone out,")
      }
    let advice =
      purpose == .undo
      ? "If you changed the address yourself, there is nothing to do."
      : "If you did not expect it, you can ignore this mail."
    let body = [
      "Open this link to \(action) at \(name):", "", link(at: origin) ?? "", "",
      "It works once, within \(purpose.lifetime.inWords).", advice,
    ]
    return (subject, (purpose == .undo ? ["Your account no longer has this email address.", ""] : []) + body)
  }

  private func words(for notice: MailNotice, _ name: String, _ origin: Origin) -> (String, [String]) {
    let provider = (providers ?? []).joined(separator: " or ").printable
    let subject =
      switch notice {
      case .passwordChanged: "Your password was changed"
      case .passwordRemoved: "Your password was removed"
      case .twoStepChanged: "Your two-step sign-in was changed"
      case .deviceAdded: "A device was added to your account"
      case .passkeyAdded: "A passkey was added to your account"
      case .providerAdded: "A sign-in provider was added to your account"
      case .nameChanged: "Your name was changed"
      case .emailChanged: "Your email address was changed"
      case .useProvider: "How to sign in"
      case .accountExists: "You have an account already"
      }
    let news = "\(subject) at \(name). If you did that, there is nothing to do."
    let body =
      switch notice {
      case .useProvider:
        [
          "Someone asked for a link to your account at \(name). That account signs in with \(provider), and not by link.",
          "If you cannot use it, contact the operator of this service.", "", "Choose \(provider) at:", "",
          "\(origin)/sign-in",
        ]
      case .accountExists:
        [
          "Someone asked to make an account at \(name) with this address, which has one already.",
          "Sign in, or ask for a link to do so, at:", "", "\(origin)/sign-in",
        ]
      case .emailChanged:
        [news, "", "If you did not, contact whoever runs \(origin) at once."]
      default:
        [
          news, "",
          "If you did not, sign in or reset your password, and end the sessions that are not yours;",
          "or contact the operator of this service. Your account's history is at:", "", "\(origin)/account",
        ]
      }
    return (subject, body)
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
