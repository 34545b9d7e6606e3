import BiodEventLoop
import BiodGTK
import BiodKit
import BiodPosix
import FoundationEssentials

/// The forms of the keys page. Each returns what was done, or nil if the user cancelled.
@Loop struct KeySheets {
  private enum CertificateChange {
    case keep, choose, remove
  }

  private static let sshFolder = ThisProcess.environment("HOME").map { $0 + "/.ssh" }.flatMap {
    Files.exists($0) ? $0 : nil
  }

  let window: Window
  private let biod = Biod()

  init(window: Window) { self.window = window }

  func create() async -> String? {
    let (name, policy, reuse) = (Field(), Self.policyChoice(), Self.reuseChoice())
    let purpose = Choice<KeyPurpose>([("ssh and git", .ssh), ("Signing in to an app or service", .challenge)])
    let sheet = Sheet(
      "Create a key", verb: "Create", over: window,
      inputs: [("Name", name), ("For", purpose), ("Released by", policy), ("Asks again", reuse)])
    let isDone = await sheet.run { _ in
      try await biod.createKey(
        named: name.text.trimmed, for: purpose.value, policy: policy.value, reuseSeconds: reuse.value)
    }
    return isDone ? "Key created" : nil
  }

  func importKey() async -> String? {
    guard let path = await window.chooseFile("Choose a private key", in: Self.sshFolder) else { return nil }
    let file: SSHKeyFile
    do { file = try await onOwnThread { try SSHKeyFile(path: path) } } catch {
      let sheet = Sheet("That key cannot be imported", "\(error)", verb: "Choose Another…", over: window)
      return await sheet.run { _ in } ? await importKey() : nil
    }
    let (name, passphrase) = (Field(String(path.split(separator: "/").last ?? "")), Field(isSecret: true))
    let (policy, reuse) = (Self.policyChoice(), Self.reuseChoice())
    passphrase.isVisible = file.needsPassphrase
    let sheet = Sheet(
      "Import a key", "Its file stays as it is, and signs with no touch for as long as you keep it.",
      verb: "Import", over: window,
      inputs: [
        ("Name", name), ("Its passphrase", passphrase), ("Released by", policy), ("Asks again", reuse),
      ])
    let isDone = await sheet.run { _ in
      try await biod.importKey(
        file, passphrase: passphrase.given, named: name.text.trimmed, policy: policy.value,
        reuseSeconds: reuse.value)
    }
    return isDone ? "Key imported" : nil
  }

  func edit(_ key: KeyInfo) async -> String? {
    let (name, reuse, password) = (Field(key.name), Self.reuseChoice(key.reuse), Sheet.fallback())
    let certificate = Choice<CertificateChange>(
      key.certificate == nil
        ? [("None", .keep), ("Choose a file…", .choose)]
        : [("Keep", .keep), ("Add or renew from a file…", .choose), ("Remove all", .remove)])
    certificate.isVisible = key.purpose == .ssh
    let sheet = Sheet(
      "Edit the key \(key.name)", verb: "Save", over: window,
      inputs: [("Name", name), ("Asks again", reuse), ("Certificate", certificate), password])
    var saved = key
    let isDone = await sheet.run(fallingBackOn: password.widget) { biod, proof in
      if certificate.value != .keep {
        let contents = certificate.value == .choose ? try await chooseCertificate(over: sheet.window) : nil
        saved = try await biod.setCertificate(contents, ofKeyNamed: saved.name)
      }
      if reuse.value != saved.reuse {
        saved = try await biod.setReuse(seconds: reuse.value, ofKeyNamed: saved.name, using: proof)
      }
      if name.text != saved.name {
        saved = try await biod.renameKey(named: saved.name, to: name.text.trimmed)
      }
    }
    return isDone ? "Key saved" : nil
  }

  func use(_ key: KeyInfo) async -> String? {
    let (hosts, signs) = (Field(), Choice([("No", false), ("Yes", true)]))
    hosts.setPlaceholder("github.com *.example.org")
    let sheet = Sheet(
      "Use the key \(key.name)", "This changes your settings for ssh and git. Other hosts keep their keys.",
      verb: "Use", over: window, inputs: [("Log in to these hosts", hosts), ("Sign git commits", signs)])
    let isDone = await sheet.run { _ in
      let names = hosts.text.split { $0.isWhitespace || $0 == "," }.map(String.init)
      guard !names.isEmpty || signs.value else {
        throw Refusal(.invalidInput, "Name a host, or choose to sign git commits.")
      }
      try await Biodctl.run(
        ["key", "use"] + (signs.value ? ["--git"] : []), [key.name] + names, for: Nothing.self)
    }
    return isDone ? "The key is in use" : nil
  }

  func delete(_ kind: String, _ name: String, _ attempt: @escaping @Loop (Biod, Proof) async throws -> Void)
    async
    -> String?
  {
    let password = Sheet.fallback()
    let sheet = Sheet(
      "Delete the \(kind) \(name)?", "Only a backup can bring it back.", verb: "Delete", isDestructive: true,
      over: window, inputs: [password])
    return await sheet.run(fallingBackOn: password.widget, attempt) ? "\(kind.capitalised) deleted" : nil
  }

  private func chooseCertificate(over window: Window) async throws -> Data {
    guard let path = await window.chooseFile("Choose a certificate", in: Self.sshFolder) else {
      throw Refusal(.cancelled, "No certificate was chosen.")
    }
    return try await onOwnThread { Data(try readSSHFile(path)) }
  }

  private static func policyChoice() -> Choice<Policy> {
    Choice([(Policy.owner.title, .owner), ("Finger only; lost if you add one", .finger)])
  }

  private static func reuseChoice(_ present: Int = 0) -> Choice<Int> {
    let seconds = Set([0, 10, 60, ItemLimits.reuse, present]).sorted()
    return Choice(seconds.map { ($0 == 0 ? "Every time" : "After \($0) seconds", $0) }, selected: present)
  }
}
