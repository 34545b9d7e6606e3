import BiodAuthCore
import BiodPosix

// How an event reads in its owner's history.
extension AuditEvent {
  private static let phrases: [AuditType: String] = [
    .login: "Signed in", .wrongPassword: "Wrong password", .wrongStatement: "A device was refused",
    .refused: "A sign-in was refused", .lockedOut: "Too many failed attempts", .linkRequested: "Link mailed",
    .wrongLink: "An old link was opened", .registrationFailed: "Someone tried to register your email",
    .tokenReused: "Session ended: its token was used twice",
    .accountCleared: "Earlier ways to sign in were removed", .methodChosen: "Sign-in method chosen",
    .sessionRestored: "Session restored after an outage or a lock",
    .emailReleased: "The email went to the person who proved that it is theirs",
    .wrongPasskey: "A passkey was refused", .tampering: "Stored data was altered",
  ]

  /// The other types read well enough as they are named.
  private static let titles = Dictionary(
    uniqueKeysWithValues: AuditType.allCases.map { type in
      let words = type.rawValue.split(separator: "_").joined(separator: " ")
      return (type.rawValue, phrases[type] ?? words.prefix(1).uppercased() + words.dropFirst())
    })

  var title: String { Self.titles[type] ?? type }

  /// The detail without the session's id, or nil if that is all of it.
  var story: String? {
    guard let detail else { return "This entry was altered" }
    let (comma, space) = (UInt8(ascii: ","), UInt8(ascii: " "))
    let parts = Array(detail.utf8).split(separator: comma, omittingEmptySubsequences: false)
    let kept = parts.filter { !$0.drop { $0 == space }.starts(with: "session ".utf8) }
    let text = Array(kept.joined(separator: [comma])).drop { $0 == space }
    return text.isEmpty ? nil : String(decoding: text, as: UTF8.self)
  }
}
