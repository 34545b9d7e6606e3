import BiodAccounts
import BiodConsole
import BiodPosix
import BiodReports

extension Command {
  static let accountExport = Command(
    name: "account export", syntax: "FILE",
    summary: "Save every account in a new file, as a line of JSON each",
    details:
      "It holds names, emails, password hashes and public keys in the clear, and only you can read it.",
    examples: ["biod-server account export accounts.jsonl"], operands: 1...1
  ) { run in
    let path = run.options.operands[0]
    guard !Files.exists(path) else {
      throw Refusal(.alreadyExists, "\(path) exists already. Name a new file.")
    }
    let storage = try run.storage()
    var (count, altered) = (0, [String]())
    try Files.replace(path) { file in
      try ThisProcess.asOwner(of: run.stateFolder) {
        (count, altered) = try storage.openExisting().transfer.exportAccounts { try file.write($0) }
      }
    }
    try run.finish(["exported": count], ["Saved \(count) account\(count == 1 ? "" : "s") in \(path)."])
    guard altered.isEmpty else {
      throw Problem(.conflict, "These were left out, since their records are altered: \(altered.abridged).")
    }
  }

  static let accountImport = Command(
    name: "account import", syntax: "FILE", summary: "Add the accounts in a file that account export wrote",
    details: """
      Every line is checked before any is stored. An account that is here already is left as it is, so after an
      interruption, run it again. A line of your own needs only an email. No mail is sent.
      """, examples: ["biod-server account import accounts.jsonl"], operands: 1...1
  ) { run in
    let path = run.options.operands[0]
    let file: [UInt8]
    do { file = try Files.openWaiting(path).readAll(limit: 2 << 30) } catch {
      throw Refusal(.notFound, "\(error). Name a readable file of up to 2 GiB.")
    }
    let (added, present) = try run.open().transfer.importAccounts(from: file, named: path)
    try run.finish(
      ["imported": added, "present": present], ["Imported \(added), and found \(present) here already."])
  }
}
