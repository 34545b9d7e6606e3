import BiodConsole
import BiodDaemonConsole
import BiodPosix
import BiodProtocol

extension Command {
  static let passkeyList = Command(
    name: "passkey list", syntax: "[--with METHOD]", summary: "List your passkeys: id, site and account",
    details: Invocation.withHelp, examples: ["biodctl passkey list"], valued: ["with"]
  ) { run in
    let list = try run.withProof(to: "list your passkeys") {
      try run.call(ListPasskeys(user: run.user, proof: $0))
    }
    try run.finish(list.passkeys, list.passkeys.map { "\($0.id)  \($0.site)  \($0.account)" })
  }

  static let passkeyDelete = Command(
    name: "passkey delete", syntax: "ID [--with METHOD]", summary: "Delete a passkey for good",
    details: "ID is as passkey list shows it. The site is not told, so remove the passkey there too.",
    examples: ["biodctl passkey delete AaN5pvbur7mlOHnK0x3Qq7y1c2VkLg9T"], operands: 1...1, valued: ["with"]
  ) { run in
    let id = run.options.operands[0].trimmed
    _ = try run.withProof(to: "delete the passkey \(id)") {
      try run.call(DeletePasskey(user: run.user, proof: $0, id: id))
    }
    try run.finish(["deleted": id], ["Deleted the passkey."])
  }
}
