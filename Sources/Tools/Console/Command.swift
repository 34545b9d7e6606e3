/// One of a program's commands: its words, its help, and what it does.
package struct Command: Sendable {
  let name: String
  /// What follows the name in a usage line.
  let syntax: String
  let summary: String
  let details: String
  let examples: [String]
  let operands: ClosedRange<Int>
  let flags: [String]
  let valued: [String]
  /// Whether its operands are another program's command line, whose options are not this one's.
  let takesCommand: Bool
  let run: @Sendable (Invocation) throws -> Void

  package init(
    name: String, syntax: String = "", summary: String, details: String = "", examples: [String],
    operands: ClosedRange<Int> = 0...0, flags: [String] = [], valued: [String] = [],
    takesCommand: Bool = false,
    run: @escaping @Sendable (Invocation) throws -> Void
  ) {
    (self.name, self.syntax, self.summary, self.details) = (name, syntax, summary, details)
    (self.examples, self.operands, self.flags, self.valued) = (examples, operands, flags, valued)
    (self.takesCommand, self.run) = (takesCommand, run)
  }

  /// What follows all options in a usage line.
  var ending: String { takesCommand ? " -- COMMAND [ARGUMENT...]" : "" }
}

extension String {
  package func padded(to width: Int) -> String {
    self + String(repeating: " ", count: Swift.max(1, width - count))
  }
}
