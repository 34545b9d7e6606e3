import BiodPosix
import BiodProtocol
import BiodSecretFormats

/// The pinentry that gpg would use without biod.
struct SystemPinentry {
  private let process: Coprocess
  private let link: AssuanLink
  private let agent: AssuanLink

  /// It is told `settings` first. `words` are the options that gpg-agent gave.
  init(_ words: [String], settings: [AssuanLine], for agent: AssuanLink) throws {
    let config =
      ThisProcess.environment("XDG_CONFIG_HOME") ?? (ThisProcess.environment("HOME") ?? "") + "/.config"
    let names = [config + "/biod/pinentry", "pinentry", "pinentry-curses"]
    guard let program = names.lazy.compactMap(Executable.init).first(where: { !$0.isThisProgram }) else {
      throw Refusal(
        .notFound, "There is no other pinentry to ask for the passphrase. Install pinentry-curses.")
    }
    process = try Coprocess([program.path] + words)
    (link, self.agent) = (AssuanLink(from: process.socket, to: process.socket), agent)
    _ = try answer()
    for setting in settings { _ = try ask(setting) }
  }

  /// Its answer, which ends with OK or ERR.
  func ask(_ command: AssuanLine) throws -> [AssuanLine] {
    try process.sharingSignals {
      try link.send([command])
      return try answer()
    }
  }

  /// A question back, such as for a passphrase's quality, goes to gpg-agent.
  private func answer() throws -> [AssuanLine] {
    var lines: [AssuanLine] = []
    while lines.count < 100, let line = try link.receive() {
      if line.word == "INQUIRE" {
        try agent.send([line])
        while let reply = try agent.receive() {
          try link.send([reply])
          if ["END", "CAN"].contains(reply.word) { break }
        }
        continue
      }
      lines.append(line)
      if ["OK", "ERR"].contains(line.word) { return lines }
    }
    throw Refusal(.unavailable, "The system's pinentry ended without an answer.")
  }
}
