import BiodProtocol
import Posix

/// One of biodctl's commands: its words, its help, and what it does.
struct Command: Sendable {
  static let all: [Command] = [
    .status, .doctor, .enroll, .delete, .verify, .unlock, .passcodeSet, .passcodeRemove, .sign, .keyCreate,
    .keyList,
    .keyShow, .keyDelete, .secretSet, .secretGet, .secretList, .secretDelete, .agent, .approve, .deny, .audit,
    .auditVerify, .forget, .importFprintd, .chipList, .chipPrune, .rotateMasterKey, .recoveryKeySave,
    .recoveryKeyRestore,
  ]

  let name: String
  /// What follows the name in a usage line.
  var syntax = ""
  let summary: String
  var details = ""
  let examples: [String]
  var operands = 0...0
  var flags: [String] = []
  var valued: [String] = []
  let run: @Sendable (Invocation) throws -> Void

  static func run(_ words: [String]) throws {
    let asksForHelp = ["help", "--help", "-h"].contains(words.first)
    let words = asksForHelp ? words.dropFirst() + ["--help"] : words.map { $0 == "-h" ? "--help" : $0 }
    if words == ["--version"] { return Descriptor.output.show("biodctl \(Varlink.version)\n") }
    for count in [2, 1] where words.count >= count {
      let name = words.prefix(count).joined(separator: " ").lowercased()
      if let command = all.first(where: { $0.name == name }) {
        return try command.start(Array(words.dropFirst(count)))
      }
    }
    guard let first = words.first?.lowercased() else {
      Descriptor.errors.show(overview)
      ThisProcess.exit(2)
    }
    let family = all.filter { $0.name.hasPrefix(first + " ") }
    if words == ["--help"] { return Descriptor.output.show(overview) }
    guard family.isEmpty else {
      if words.last == "--help" { return Descriptor.output.show(family.map(\.help).joined(separator: "\n")) }
      throw Refusal(.invalidInput, "use one of: " + family.map(\.name).joined(separator: ", "))
    }
    if first.hasPrefix("-") {
      throw Refusal(.invalidInput, "options go after the command; see biodctl --help")
    }
    let near = all.first { $0.name.hasPrefix(first.prefix(3)) }.map { "did you mean \($0.name)?" }
    throw Refusal(.invalidInput, "there is no command \(first.prefix(40)); \(near ?? "see biodctl --help")")
  }

  private func start(_ words: [String]) throws {
    let options = try Options(words, flags: flags + ["json", "help"], valued: valued + ["user"])
    if options.has("help") { return Descriptor.output.show(help) }
    guard operands.contains(options.operands.count) else {
      throw Refusal(.invalidInput, "usage: biodctl \(name) \(syntax)".trimmed)
    }
    try run(Invocation(options))
  }

  private var help: String {
    let sections = [
      "Usage: biodctl \(name) \(syntax)".trimmed + " [--json] [--user NAME]", summary + ".", details,
      "Examples:\n" + examples.map { "  " + $0 }.joined(separator: "\n"),
    ]
    return sections.filter { !$0.isEmpty }.joined(separator: "\n\n") + "\n"
  }

  private static var overview: String {
    """
    Usage: biodctl COMMAND [--json] [--user NAME]

    \(all.map { "  " + $0.name.padded(to: 22) + $0.summary }.joined(separator: "\n"))

    Examples:
      biodctl enroll               add your right index finger
      biodctl verify               try it
      biodctl sign --help          more about one command

    Exit status: 0 done, 1 refused or not found, 2 bad usage, 3 daemon or reader unavailable.

    """
  }
}

extension String {
  func padded(to width: Int) -> String { self + String(repeating: " ", count: Swift.max(1, width - count)) }
}
