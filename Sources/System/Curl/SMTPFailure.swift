/// A mail that was not taken. It holds the reply's codes and not its words, which quote addresses.
package struct SMTPFailure: Error, CustomStringConvertible {
  private static let commands = ["EHLO", "HELO", "STARTTLS", "AUTH", "MAIL", "RCPT", "DATA"]
  /// No such mailbox or domain, a bad address, a mailbox that has moved, a domain that takes no mail, and a
  /// disabled mailbox (RFC 3463 and 7505).
  private static let recipientFaults = ["5.1.1", "5.1.2", "5.1.3", "5.1.6", "5.1.10", "5.2.1"]

  var cause = ""
  private var stage = "the greeting"
  private var reply: (code: Int, status: String?)?
  private var hasEnded = false

  /// A bare 550 or 553 may as well refuse the sender or relaying, and many servers put off saying so until RCPT.
  package var isRecipientAtFault: Bool {
    guard let reply, reply.code >= 500, ["RCPT", "DATA"].contains(stage) else { return false }
    return Self.recipientFaults.contains(reply.status ?? "")
  }

  package var description: String {
    guard let reply, reply.code >= 400 else { return "\(cause), at \(stage)" }
    return "the mail server answered \(stage) with \(reply.code)\(reply.status.map { " " + $0 } ?? "")"
  }

  /// Follows the conversation.
  mutating func note(_ line: String, isOurs: Bool) {
    let words = line.split { $0.isWhitespace || $0 == "-" }.map(String.init)
    hasEnded = hasEnded || isOurs && words.first == "QUIT"
    guard !hasEnded, let first = words.first else { return }
    if isOurs {
      if Self.commands.contains(first) { (stage, reply) = (first, nil) }
    } else if let code = Int(first) {
      let status = words.dropFirst().first.flatMap { word in
        word.split(separator: ".").map { UInt16($0) != nil } == [true, true, true] ? word : nil
      }
      reply = (code, status)
    }
  }
}
