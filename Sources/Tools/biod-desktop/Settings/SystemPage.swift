import BiodEventLoop
import BiodGTK
import BiodKit
import BiodPosix

/// What `biodctl doctor` finds, and the backup.
@Loop final class SystemPage: Page {
  private let window: PreferencesWindow
  private let checks = Group("Checks")
  private let backup = Group(
    "Backup", "One file holds every user's fingers, keys and secrets, so this takes an administrator.")

  init(in window: PreferencesWindow) { self.window = window }

  var groups: [Group] { [checks, backup] }

  func load() async throws {
    let findings = try await Biodctl.run(["doctor"], for: [Finding].self)
    checks.show((findings.filter { $0.remedy != nil } + findings.filter { $0.remedy == nil }).map(row))
    backup.show([
      Row(
        "Save a backup",
        findings.first { $0.subject == "backup" }?.message.printable ?? "Your keys exist nowhere else",
        actions: [Row.Action("Back Up…") { [self] in await save() }]),
      Row(
        "Restore a backup", "Replaces all that is stored now",
        actions: [Row.Action("Restore…") { [self] in await restore() }]),
    ])
  }

  private func row(for finding: Finding) -> Row {
    guard let remedy = finding.remedy?.printable else {
      return Row(finding.message.printable, icon: "object-select-symbolic", iconStyle: "success")
    }
    let copy = Row.Action("Copy the remedy", icon: Icon.copy) { [window] in
      window.copyToClipboard(remedy)
      window.toast("Copied the remedy")
    }
    return Row(finding.message.printable, remedy, icon: Icon.warning, iconStyle: "warning", actions: [copy])
  }

  private func save() async {
    guard let path = await window.chooseFile("Save the backup", newName: "biod.backup") else { return }
    let (passphrase, again) = (Field(isSecret: true), Field(isSecret: true))
    let sheet = Sheet(
      "Choose a passphrase",
      "Whoever has the file can guess at it without limit. Use four or more unrelated words, or write down and type: "
        + SaveBackup.randomPassphrase(),
      verb: "Back Up", over: window, inputs: [("Passphrase", passphrase), ("Repeat it", again)])
    let isDone = await sheet.run { [self] _ in
      guard passphrase.text == again.text else {
        throw Refusal(.invalidInput, "The passphrases do not match.")
      }
      _ = try await asRoot("backup", path, passphrase, for: Nothing.self, in: sheet)
    }
    await finish(isDone, "Backup saved", in: window)
  }

  private func restore() async {
    struct Report: Decodable { let enrolAgain: [UnusableFinger] }

    guard let path = await window.chooseFile("Choose a backup") else { return }
    let passphrase = Field(isSecret: true)
    let sheet = Sheet(
      "Restore this backup?",
      "It replaces every user's fingers, passcode, keys, passkeys, secrets and history. The present ones are kept aside.",
      verb: "Restore", isDestructive: true, over: window, inputs: [("Passphrase", passphrase)])
    var lost = 0
    let isDone = await sheet.run { [self] _ in
      lost = try await asRoot("restore", path, passphrase, for: Report.self, in: sheet).enrolAgain.count
    }
    await finish(
      isDone, "Backup restored" + (lost > 0 ? ". Fingers to enrol again: \(lost)" : ""), in: window)
  }

  private func asRoot<Answer: Decodable>(
    _ command: String, _ path: String, _ passphrase: Field, for answer: Answer.Type, in sheet: Sheet
  ) async throws -> Answer {
    // biodctl reads one line, of 1024 bytes at most.
    guard (1...1024).contains(passphrase.text.utf8.count), !passphrase.text.contains(where: \.isNewline)
    else { throw Refusal(.passwordRequired, "Type a passphrase: one line, of up to 1024 bytes.") }
    sheet.isInterruptible = false  // Only root could stop it.
    sheet.say("Working…")
    return try await Biodctl.run(
      [command, "--yes"], [path], for: answer, input: passphrase.text + "\n", asRoot: true)
  }
}
