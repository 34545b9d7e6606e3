import BiodPosix
import BiodReports

/// A set of commands: finds the one that was asked for, gives help, and turns errors into exit statuses.
package struct Program: Sendable {
  private let name: String
  private let commands: [Command]
  /// The options that every command takes besides `--json`, each with its placeholder.
  private let common: KeyValuePairs<String, String>
  private let epilogue: String

  package init(name: String, commands: [Command], common: KeyValuePairs<String, String>, epilogue: String) {
    (self.name, self.commands, self.common, self.epilogue) = (name, commands, common, epilogue)
  }

  /// Runs `body`, and ends the process as its error says: 1 refused, 2 bad usage, 3 unavailable.
  package func reportingFailure(_ body: () throws -> Void) {
    do { try body() } catch {
      let isBadUsage = error is Options.Mistake || error is NotText
      let refusal = error as? Refusal ?? Refusal(isBadUsage ? .invalidInput : .unavailable, "\(error)")
      let speaker = name.prefix { $0 != " " }
      Descriptor.errors.show("\(speaker): \(refusal.description.printable)\n")
      switch refusal.kind {
      case .invalidInput: ThisProcess.exit(2)
      case .readerUnavailable, .unavailable: ThisProcess.exit(3)
      default: ThisProcess.exit(1)
      }
    }
  }

  /// `prepare` gets the command's name and its invocation, before the command does.
  package func run(_ words: [String], prepare: (String, Invocation) throws -> Invocation = { $1 }) throws {
    let asksForHelp = ["help", "--help", "-h"].contains(words.first)
    let words = asksForHelp ? words.dropFirst() + ["--help"] : words
    if words == ["--version"] { return Descriptor.output.show("\(name) \(biodVersion)\n") }
    for count in [2, 1] where words.count >= count {
      let asked = words.prefix(count).joined(separator: " ").lowercased()
      if let command = commands.first(where: { $0.name == asked }) {
        return try start(command, Array(words.dropFirst(count)), prepare)
      }
    }
    guard let first = words.first?.lowercased() else {
      Descriptor.errors.show(overview)
      ThisProcess.exit(2)
    }
    let family = commands.filter { $0.name.hasPrefix(first + " ") }
    if words == ["--help"] { return Descriptor.output.show(overview) }
    guard family.isEmpty else {
      if ["--help", "-h"].contains(words.last) {
        return Descriptor.output.show(family.map(help).joined(separator: "\n"))
      }
      throw Refusal(.invalidInput, "use one of: " + family.map(\.name).joined(separator: ", "))
    }
    if first.hasPrefix("-") {
      throw Refusal(.invalidInput, "options go after the command; see \(name) --help")
    }
    let near = commands.first { $0.name.hasPrefix(first.prefix(3)) }.map { "did you mean \($0.name)?" }
    throw Refusal(.invalidInput, "there is no command \(first.prefix(40)); \(near ?? "see \(name) --help")")
  }

  private func start(
    _ command: Command, _ words: [String], _ prepare: (String, Invocation) throws -> Invocation
  ) throws {
    let usage = "usage: \(name) \(command.name) \(command.syntax)".trimmed
    let options: Options
    do {
      options = try Options(
        words, flags: command.flags + ["json", "help"], valued: command.valued + common.map(\.key))
    } catch { throw Refusal(.invalidInput, "\(error); \(usage)") }
    if options.has("help") { return Descriptor.output.show(help(command)) }
    guard command.operands.contains(options.operands.count) else { throw Refusal(.invalidInput, usage) }
    try command.run(prepare(command.name, Invocation(options)))
  }

  private var commonSyntax: String { " [--json]" + common.map { " [--\($0) \($1)]" }.joined() }

  private func help(_ command: Command) -> String {
    let sections = [
      "Usage: \(name) \(command.name) \(command.syntax)".trimmed + commonSyntax, command.summary + ".",
      command.details, "Examples:\n" + command.examples.map { "  " + $0 }.joined(separator: "\n"),
    ]
    return sections.filter { !$0.isEmpty }.joined(separator: "\n\n") + "\n"
  }

  private var overview: String {
    """
    Usage: \(name) COMMAND\(commonSyntax)

    \(commands.map { "  " + $0.name.padded(to: 22) + $0.summary }.joined(separator: "\n"))

    \(epilogue)

    """
  }
}
