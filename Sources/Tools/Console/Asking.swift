import BiodPosix
import BiodReports

/// A line for the person, apart from the results.
package func say(_ text: String) { Descriptor.errors.show(text.printable + "\n") }

// Getting an answer from the person.
extension Invocation {
  package var isInteractive: Bool { keyboard?.isTerminal == true }

  /// A hidden answer from the terminal, or the next line of other input. Nil at the end of input.
  /// With no `prompt`, one is on the screen already.
  package func readSecret(_ prompt: String?) throws -> String? {
    do {
      return try isInteractive
        ? keyboard?.readHidden(prompt.map { $0.printable + ": " } ?? "", on: screen) : keyboard?.readLine()
    } catch let error as SystemError {
      throw Refusal(.invalidInput, "\(error). Give one line of up to 1024 bytes.")
    }
  }

  package func requireSecret(_ prompt: String) throws -> String {
    guard let secret = try readSecret(prompt) else {
      throw missing(prompt)
    }
    return secret
  }

  /// At a terminal, a mistake of this kind is shown, and `ask` runs again.
  package func withThreeTries<Answer>(after mistake: Refusal.Kind, _ ask: () throws -> Answer) throws
    -> Answer
  {
    for _ in 1...2 where isInteractive {
      do { return try ask() } catch let refusal as Refusal where refusal.kind == mistake {
        Descriptor.errors.show("\(refusal)\n")
      }
    }
    return try ask()
  }

  /// A visible answer from the terminal. Nil if there is no terminal, or at the end of input.
  package func readAnswer(_ prompt: String) throws -> String? {
    guard isInteractive else { return nil }
    Descriptor.errors.show(prompt.printable + (prompt.hasSuffix("]") ? " " : ": "))
    return try keyboard?.readLine(limit: 4096)?.trimmed
  }

  /// A numbered menu, in which Enter takes the first. Returns the key, or nil if nobody answers.
  package func choose(_ menu: [(key: String, value: String)]) throws -> String? {
    guard isInteractive else { return nil }
    for (number, item) in zip(1..., menu) { Descriptor.errors.show("  \(number)  \(item.value)\n") }
    while let answer = try readAnswer("Choose 1 to \(menu.count) [1]")?.lowercased() {
      let meant =
        ["": "1", "y": "1", "yes": "1", "n": "not-now", "no": "not-now", "not now": "not-now"][answer]
        ?? answer
      if let item = zip(1..., menu).first(where: { meant == String($0) || meant == $1.key })?.1 {
        return item.key
      }
      Descriptor.errors.show("Type one of the numbers.\n")
    }
    return nil
  }

  /// Asks before something that cannot be undone, unless `--yes` was given.
  package func confirm(_ question: String) throws {
    if options.has("yes") { return }
    guard isInteractive else {
      throw Refusal(.permissionDenied, "\(question) Nobody can be asked; add --yes.")
    }
    guard try agrees(question) else { throw Refusal(.permissionDenied, "Nothing was changed.") }
  }

  /// False if there is no terminal.
  package func agrees(_ question: String) throws -> Bool {
    try ["y", "yes"].contains(readAnswer("\(question) [y/N]")?.lowercased())
  }

  package func missing(_ what: String) -> Refusal {
    let how =
      keyboard == nil
      ? "Run this in a terminal." : isInteractive ? "" : "Give it as a line of standard input."
    return Refusal(.passwordRequired, "\(what) is needed. \(how)".trimmed)
  }
}
