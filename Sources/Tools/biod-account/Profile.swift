import BiodAccount
import BiodConsole

extension Command {
  static let nameChange = Command(
    name: "name change", syntax: "NAME", summary: "Change your full name",
    examples: [#"biodctl account name change "Ada Lovelace""#], operands: 1...1
  ) { run in
    let (command, name) = (try AccountInvocation(resuming: run), run.options.operands[0])
    try command.show(command.wait { try await $0.changeName(to: name) })
  }

  static let emailChange = Command(
    name: "email change", syntax: "ADDRESS", summary: "Change your email",
    details: "It changes once you open the link that is mailed to the new address. The old one is then told.",
    examples: ["biodctl account email change ada@example.com"], operands: 1...1
  ) { run in
    let (command, email) = (try AccountInvocation(resuming: run), run.options.operands[0])
    try command.recently { try command.wait { try await $0.changeEmail(to: email) } }
    try run.finish(
      ["mailed": "verify"], ["A link is on its way to the new address. Then run: biodctl account open LINK"])
  }
}
