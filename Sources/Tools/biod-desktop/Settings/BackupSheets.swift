import BiodEventLoop
import BiodGTK
import BiodKit
import BiodPosix
import BiodTranslation

/// The forms that save and restore a backup.
@Loop struct BackupSheets {
  let window: TabbedWindow

  func save() async {
    guard let path = await window.chooseFile(translate("Save the Backup"), newName: "biod.backup") else {
      return
    }
    let (passphrase, again) = (Field(isSecret: true), Field(isSecret: true))
    let sheet = Sheet(
      translate("Choose a Passphrase"),
      translate(
        "Whoever has the file can guess at it without limit. Use four or more unrelated words, or write down and type: \(SaveBackup.randomPassphrase())"
      ),
      verb: translate("Back Up"), over: window,
      inputs: [(translate("Passphrase"), passphrase), (translate("Repeat it"), again)])
    let isDone = await sheet.run { _ in
      guard passphrase.text == again.text else {
        throw Refusal(.invalidInput, Phrase("The passphrases do not match."))
      }
      _ = try await run("backup", path, passphrase, for: Nothing.self, in: sheet)
    }
    if isDone { window.toast(translate("Backup saved")) }
  }

  func restore() async {
    struct Report: Decodable { let enrolAgain: [UnusableFinger] }

    guard let path = await window.chooseFile(translate("Choose a Backup")) else { return }
    let passphrase = Field(isSecret: true)
    let sheet = Sheet(
      translate("Restore This Backup?"),
      translate(
        "It replaces every user's fingers, passcode, keys, passkeys, secrets and history. The present ones are kept aside."
      ),
      verb: translate("Restore"), isDestructive: true, over: window,
      inputs: [(translate("Passphrase"), passphrase)])
    var lost = 0
    let isDone = await sheet.run { _ in
      lost = try await run("restore", path, passphrase, for: Report.self, in: sheet).enrolAgain.count
    }
    guard isDone else { return }
    window.toast(
      lost == 0
        ? translate("Backup restored")
        : translate(
          lost, one: "Backup restored. {n} finger must be enrolled again.",
          other: "Backup restored. {n} fingers must be enrolled again."))
  }

  private func run<Answer: Decodable>(
    _ command: String, _ path: String, _ passphrase: Field, for answer: Answer.Type, in sheet: Sheet
  ) async throws -> Answer {
    // biodctl reads one line, of 1024 bytes at most.
    guard (1...1024).contains(passphrase.text.utf8.count), !passphrase.text.contains(where: \.isNewline)
    else {
      throw Refusal(.passwordRequired, Phrase("Type a passphrase: one line, of up to 1024 bytes."))
    }
    sheet.isInterruptible = false  // Only root could stop it.
    sheet.say(translate("Working…"))
    do {
      return try await Biodctl.runAsRoot(
        [command, "--yes"], [path], for: answer, input: passphrase.text + "\n")
    } catch let refusal as Refusal {
      // biodctl answers in English.
      let usual: [Refusal.Kind: Phrase] = [
        .weakPasscode: Phrase("That passphrase is too easy to guess. Use four or more unrelated words."),
        .wrongPassword: Phrase(
          "The passphrase is wrong, or the start of the backup is damaged. Nothing was changed."),
        .tampered: Phrase("That file is not a backup, or is damaged. Nothing was changed."),
      ]
      throw Refusal(refusal.kind, usual[refusal.kind] ?? refusal.phrase)
    }
  }
}
