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

  /// Runs `body`, and ends the process as its error says. Under `--json`, the error is the result if there is none.
  package func reportingFailure(_ body: () throws -> Void) {
    do { try body() } catch {
      let failure = Failure(error)
      Descriptor.errors.show("\(name.prefix { $0 != " " }): \(failure.message.printable)\n")
      if asksForJSON, !Invocation.hasFinished.withLock({ $0 }),
        let object = try? Invocation.json(["kind": failure.kind, "message": failure.message])
      {
        Descriptor.output.show(object + "\n")
      }
      ThisProcess.exit(failure.status)
    }
  }

  /// `prepare` gets the command's name and its invocation, before the command does.
  package func run(_ words: [String], prepare: (String, Invocation) throws -> Invocation = { $1 }) throws {
    let asksForHelp = ["help", "--help", "-h"].contains(words.first)
    let words = asksForHelp ? words.dropFirst() + ["--help"] : words
    if words == ["--version"] { return Descriptor.output.show("\(name) \(biodVersion)\n") }
    if let (command, rest) = command(for: words) { return try start(command, rest, prepare) }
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

  private func command(for words: [String]) -> (Command, rest: [String])? {
    for count in [2, 1] where words.count >= count {
      let asked = words.prefix(count).joined(separator: " ").lowercased()
      if let command = commands.first(where: { $0.name == asked }) {
        return (command, Array(words.dropFirst(count)))
      }
    }
    return nil
  }

  private func options(in words: [String], of command: Command) throws -> Options {
    try Options(
      words, flags: command.flags + ["json", "help"], valued: command.valued + common.map(\.key),
      endsAtOperand: command.takesCommand)
  }

  /// It can tell even from a command line that is wrong.
  private var asksForJSON: Bool {
    let words = ThisProcess.rawArguments.map { String(decoding: $0, as: UTF8.self) }
    let parsed = command(for: words).flatMap { try? options(in: $0.rest, of: $0.0) }
    return parsed?.has("json") ?? words.prefix { $0 != "--" }.contains("--json")
  }

  private func start(
    _ command: Command, _ words: [String], _ prepare: (String, Invocation) throws -> Invocation
  ) throws {
    let usage = "usage: \(name) \(command.name) \(command.syntax)".trimmed + command.ending
    let options: Options
    do { options = try self.options(in: words, of: command) } catch {
      throw Refusal(.invalidInput, "\(error); \(usage)")
    }
    if options.has("help") { return Descriptor.output.show(help(command)) }
    guard command.operands.contains(options.operands.count) else { throw Refusal(.invalidInput, usage) }
    try command.run(prepare(command.name, Invocation(options)))
  }

  private var commonSyntax: String { " [--json]" + common.map { " [--\($0) \($1)]" }.joined() }

  private func help(_ command: Command) -> String {
    let sections = [
      "Usage: \(name) \(command.name) \(command.syntax)".trimmed + commonSyntax + command.ending,
      command.summary + ".",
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
