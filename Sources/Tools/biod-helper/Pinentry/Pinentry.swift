import BiodConsole
import BiodPosix
import BiodProtocol
import BiodSecretFormats

/// Gives gpg-agent a passphrase that the person chose to keep, and hands all else to the system's pinentry.
final class Pinentry: Helper {
  static let help = """
    Usage: pinentry-biod

    Gives gpg a passphrase for a touch. After you next type one, it asks whether to keep it.

    To set it up:  echo "pinentry-program $(command -v pinentry-biod)" >> ~/.gnupg/gpg-agent.conf
    To undo that:  remove that line; do so before you remove biod
    After either:  gpgconf --reload gpg-agent

    It hands all else to pinentry, or to the program that ~/.config/biod/pinentry links to.
    """
  /// These wait until the system's pinentry is needed, which may be never.
  private static let settings = [
    "OPTION", "SETKEYINFO", "SETDESC", "SETPROMPT", "SETTITLE", "SETTIMEOUT", "SETERROR",
  ]
  /// gpg-agent does not say whether its last try was right.
  private static let tries = 3

  private var asker: Asker
  private let agent = AssuanLink(from: .input, to: .output)
  private var words: [String] = []
  private var request = PinRequest()
  private var told: [AssuanLine] = []
  private var system: SystemPinentry?
  /// How often the person has typed a passphrase, and whether they want it kept.
  private var (typed, keeps) = (0, Bool?.none)
  private var wasKeptOneGiven = false
  /// It is stored at the end, unless gpg-agent has said by then that it is wrong.
  private var toKeep: (passphrase: [UInt8], name: SecretName)?

  init(asking asker: Asker) { self.asker = asker }

  func run(_ words: [String]) throws {
    self.words = words
    asker.tell = { [self] in asker.servedTerminal?.show($0.printable + "\n") }
    try agent.send([AssuanLine("OK Pleased to meet you")])
    while let line = try receive(), line.word != "BYE" {
      request.note(line)
      asker.served = request.owner
      if let (name, path) = line.option, name == "ttyname" { asker.servedTerminal = .terminal(at: path) }
      if request.hasError { toKeep = nil }
      do { try agent.send(answer(line)) } catch let refusal as Refusal {
        say("pinentry-biod: \(refusal)")
        try agent.send([.noPinentry])
      }
    }
    system = nil
    do { try toKeep.map { try asker.store($0.passphrase, as: $0.name) } } catch {
      asker.tell("The passphrase was not kept: \(error)")
    }
    try? agent.send([AssuanLine("OK closing connection")])
  }

  private func receive() throws -> AssuanLine? {
    do { return try agent.receive() } catch {
      try agent.send([.tooLong])
      throw error
    }
  }

  private func answer(_ line: AssuanLine) throws -> [AssuanLine] {
    if line.word == "OPTION" || system == nil && Self.settings.contains(line.word) {
      guard told.count < 1000 else { throw Refusal(.limitReached, "gpg-agent sent over 1000 settings.") }
      told.append(line)
      if system == nil { return [.ok] }
    }
    let facts = [
      "flavor": "biod", "version": biodVersion, "pid": String(ThisProcess.pid), "ttyinfo": "- - -",
    ]
    switch line.word {
    case "GETINFO": if let fact = facts[line.text] { return AssuanLine.data(Array(fact.utf8)) + [.ok] }
    case "GETPIN":
      defer { (request.hasError, request.isRepeated) = (false, false) }
      return try passphrase(for: line)
    case "CLEARPASSPHRASE":
      request.note(AssuanLine("SETKEYINFO " + line.text.trimmed))
      if let name = request.name { try? asker.delete(name) }
    default: break
    }
    return try handOver(line)
  }

  private func passphrase(for command: AssuanLine) throws -> [AssuanLine] {
    // With no daemon there is nothing to give, and nowhere to keep one.
    guard let name = request.name, let stored = try? asker.names(beside: name) else {
      return try handOver(command)
    }
    if stored.contains(name), !request.hasError, !wasKeptOneGiven, typed == 0 {
      do {
        let value = try asker.value(of: name, reason: request.reason)
        wasKeptOneGiven = true
        return [.fromCache] + AssuanLine.data(Array(value.prefix { $0 != UInt8(ascii: "\n") })) + [.ok]
      } catch let refusal as Refusal {
        if [.denied, .cancelled].contains(refusal.kind) { return [.cancelled] }
        asker.tell(refusal.description)
      }
    }
    let answer = try handOver(command)
    let passphrase = answer.filter { $0.word == "D" }.flatMap(\.argument)
    typed += 1
    let never = SecretName(tool: name.tool, place: name.place, user: Array("never".utf8))
    guard answer.last?.word == "OK", !passphrase.isEmpty, typed < Self.tries, !stored.contains(never),
      !stored.contains(name) || wasKeptOneGiven
    else { return answer }
    keeps = keeps ?? (try? askToKeep(orNever: never)) ?? false
    toKeep = keeps == true ? (passphrase, name) : nil
    return answer
  }

  /// In a pinentry of its own, since gpg-agent's texts must stay for another try.
  private func askToKeep(orNever never: SecretName) throws -> Bool {
    let texts = [
      "SETDESC Keep this passphrase in biod?%0AFrom now on a touch would give it to gpg.", "SETOK _Keep",
      "SETNOTOK Ne_ver", "SETCANCEL _Not now",
    ]
    let settings = told.filter { $0.word == "OPTION" } + texts.map { AssuanLine($0) }
    let choice = try SystemPinentry(words, settings: settings, for: agent).ask(AssuanLine("CONFIRM")).last
    if choice?.isNotConfirmed == true { try asker.store([], as: never, policy: .open) }
    return choice?.word == "OK"
  }

  private func handOver(_ command: AssuanLine) throws -> [AssuanLine] {
    let system = try system ?? SystemPinentry(words, settings: told, for: agent)
    self.system = system
    return try system.ask(command)
  }
}
