import BiodEventLoop
import BiodGTK
import BiodKeyUse
import BiodKit
import BiodPosix
import BiodTranslation
import FoundationEssentials

/// The forms that make, change and delete a key.
@Loop struct KeySheets {
  private static let sshFolder = ThisProcess.environment("HOME").map { $0 + "/.ssh" }.flatMap {
    Files.exists($0) ? $0 : nil
  }

  let window: TabbedWindow
  private let biod = Biod()

  init(window: TabbedWindow) { self.window = window }

  func create() async {
    let (name, policy, reuse) = (Field(), Choice.policy(among: [.owner, .finger]), Choice.reuse())
    let purpose = Choice([KeyPurpose.ssh, .challenge, .age].map { ($0.title, $0) })
    let sheet = Sheet(
      translate("Create a Key"), verb: translate("Create"), over: window,
      inputs: [
        (translate("Name"), name), (translate("Purpose"), purpose), (translate("Released by"), policy),
        (translate("Asks again"), reuse),
      ])
    let isDone = await sheet.run { _ in
      try await biod.createKey(
        named: name.text.trimmed, for: purpose.value, policy: policy.value, reuseSeconds: reuse.value)
    }
    if isDone { window.toast(translate("Key created")) }
  }

  func importKey() async {
    guard let path = await window.chooseFile(translate("Choose a Private Key"), in: Self.sshFolder) else {
      return
    }
    let file: SSHKeyFile
    do { file = try await onOwnThread { try SSHKeyFile(path: path) } } catch {
      let sheet = Sheet(
        translate("Key Cannot Be Imported"), error.translated, verb: translate("Choose Another…"),
        over: window)
      if await sheet.run({ _ in }) { await importKey() }
      return
    }
    let (name, passphrase) = (Field(String(path.split(separator: "/").last ?? "")), Field(isSecret: true))
    let (policy, reuse) = (Choice.policy(among: [.owner, .finger]), Choice.reuse())
    passphrase.isVisible = file.needsPassphrase
    let sheet = Sheet(
      translate("Import a Key"),
      translate("Its file stays as it is, and works with no touch for as long as you keep it."),
      verb: translate("Import"), over: window,
      inputs: [
        (translate("Name"), name), (translate("Passphrase"), passphrase), (translate("Released by"), policy),
        (translate("Asks again"), reuse),
      ])
    let isDone = await sheet.run { _ in
      try await biod.importKey(
        file, passphrase: passphrase.given, named: name.text.trimmed, policy: policy.value,
        reuseSeconds: reuse.value)
    }
    if isDone { window.toast(translate("Key imported")) }
  }

  func edit(_ key: KeyInfo) async {
    let (name, reuse, password) = (Field(key.name), Choice.reuse(key.reuse), Sheet.fallback())
    let sheet = Sheet(
      translate("Edit Key"), verb: translate("Save"), over: window,
      inputs: [(translate("Name"), name), (translate("Asks again"), reuse), password])
    var saved = key
    let isDone = await sheet.run(fallingBackOn: password.widget) { biod, proof in
      if reuse.value != saved.reuse {
        saved = try await biod.setReuse(seconds: reuse.value, ofKeyNamed: saved.name, using: proof)
      }
      if name.text.trimmed != saved.name {
        saved = try await biod.renameKey(named: saved.name, to: name.text.trimmed)
        try? await KeyUses.run { [saved] in try $0.noteName(of: saved) }
      }
    }
    if isDone { window.toast(translate("Key saved")) }
  }

  func addCertificate(to key: KeyInfo) async {
    guard let path = await window.chooseFile(translate("Choose a Certificate"), in: Self.sshFolder) else {
      return
    }
    do {
      try await biod.setCertificate(onOwnThread { Data(try readSSHFile(path)) }, ofKeyNamed: key.name)
      window.toast(translate("Certificate added"))
    } catch {
      await Sheet(
        translate("Certificate Cannot Be Added"), error.translated, verb: translate("Close"), over: window
      ).acknowledge()
    }
  }

  func removeCertificates(of key: KeyInfo) async {
    let sheet = Sheet(
      translate("Remove All Certificates?"),
      translate("Servers that need one will no longer accept this key."),
      verb: translate("Remove"), isDestructive: true, over: window)
    _ = await sheet.run { _ in try await biod.setCertificate(nil, ofKeyNamed: key.name) }
  }

  func delete(_ key: KeyInfo) async {
    let isDone = await Sheet.delete(
      translate("Delete Key?"), Phrase("“\(key.name)” will be deleted."), over: window
    ) {
      try await $0.deleteKey(named: key.name, using: $1)
    }
    guard isDone else { return }
    do {
      let keys = try await biod.keys()
      await tell(
        try await KeyUses.run { try $0.unuse(deleted: key, leaving: keys) } ?? [], translate("Key deleted"))
    } catch {
      await tell([translate("Its set-up for ssh and git is not undone: \(error)")], translate("Key deleted"))
    }
  }

  func tell(_ notes: [String], _ news: String) async {
    guard !notes.isEmpty else { return window.toast(news) }
    await Sheet(news, notes.joined(separator: " ").printable, verb: translate("Close"), over: window)
      .acknowledge()
  }
}
