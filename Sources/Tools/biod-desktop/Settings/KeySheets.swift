import BiodEventLoop
import BiodGTK
import BiodKeyUse
import BiodKit
import BiodPosix
import FoundationEssentials

/// The forms of the keys page. Each returns what was done, or nil if the user cancelled.
@Loop struct KeySheets {
  private enum CertificateChange {
    case keep, choose, remove
  }

  private enum Signing {
    case never, onRequest, always
  }

  private static let sshFolder = ThisProcess.environment("HOME").map { $0 + "/.ssh" }.flatMap {
    Files.exists($0) ? $0 : nil
  }

  let window: Window
  private let biod = Biod()

  init(window: Window) { self.window = window }

  func create() async -> String? {
    let (name, policy, reuse) = (Field(), Self.policyChoice(), Self.reuseChoice())
    let purpose = Choice<KeyPurpose>([
      ("ssh and git", .ssh), ("Signing in to an app or service", .challenge), ("Decrypting with age", .age),
    ])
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
        try? await KeyUses.run { [saved] in try $0.noteName(of: saved) }
      }
    }
    return isDone ? "Key saved" : nil
  }

  func use(_ key: KeyInfo) async -> String? {
    let (hosts, repository) = (Field(), Field())
    let signing = Choice<Signing>([
      ("No", .never), ("Yes, with commit -S", .onRequest), ("Yes, every commit", .always),
    ])
    let verifies = Choice([("No", false), ("Yes", true)])
    hosts.setPlaceholder("github.com *.example.org")
    repository.setPlaceholder("Every repository")
    let sheet = Sheet(
      "Use the key \(key.name)", "This changes your settings for ssh and git. Other hosts keep their keys.",
      verb: "Use", over: window,
      inputs: [
        ("Log in to these hosts", hosts), ("Sign git commits", signing),
        ("Verify them in git log", verifies), ("Only in the repository at this path", repository),
      ])
    var notes: [String] = []
    sheet.isInterruptible = false
    let isDone = await sheet.run { isAgreed in
      let patterns = try HostPatterns(typed: hosts.given.map { [$0] } ?? [])
      let (folder, signing, verifies) = (repository.given?.trimmed, signing.value, verifies.value)
      let isForGit = signing != .never
      guard isForGit || folder == nil && !verifies else {
        throw Refusal(.invalidInput, "Choose to sign git commits, or clear the other settings for git.")
      }
      guard patterns != nil || isForGit else {
        throw Refusal(.invalidInput, "Name a host, or choose to sign git commits.")
      }
      let (key, keys) = (try await biod.key(named: key.name), try await biod.keys())
      try KeyUses.requireSuitable(key, among: keys)
      notes = try await KeyUses.run { uses in
        var wish = isForGit ? try GitWish(in: folder) : nil
        wish?.signsEveryCommit = signing == .always
        wish?.verifies = verifies
        if isForGit, folder == nil, !isAgreed, let harm = try uses.harmOfSigningEverywhere(with: key) {
          throw Refusal(.wouldInvalidate, harm + " You can name one repository instead.")
        }
        return try uses.use(key, among: keys, for: patterns, git: wish)
      }
    }
    return isDone ? await telling(notes, "The key is in use") : nil
  }

  func unuse(_ key: KeyInfo) async -> String? {
    let sheet = Sheet(
      "Stop using the key \(key.name)?", "ssh and git go back to what they had before.", verb: "Stop Using",
      over: window)
    var notes: [String] = []
    sheet.isInterruptible = false
    let isDone = await sheet.run { _ in notes = try await KeyUses.run { try $0.unuse(key) } ?? [] }
    return isDone ? await telling(notes, "The key is no longer in use") : nil
  }

  func delete(_ key: KeyInfo) async -> String? {
    var deleted = key
    let news = await delete("key", key.name) { biod, proof in
      // The row may be older than a key that was made again under its name.
      deleted = (try? await biod.key(named: key.name)) ?? key
      try await biod.deleteKey(named: key.name, using: proof)
    }
    guard let news else { return nil }
    do {
      let keys = try await biod.keys()
      let notes = try await KeyUses.run { [deleted] in try $0.unuse(deleted: deleted, leaving: keys) }
      return await telling(notes ?? [], news)
    } catch {
      return await telling(["Its set-up for ssh and git is not undone: \(error)"], news)
    }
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

  /// Returns `news`, once the user has seen any notes.
  private func telling(_ notes: [String], _ news: String) async -> String {
    if !notes.isEmpty {
      let sheet = Sheet(news, notes.joined(separator: " "), verb: "OK", over: window)
      _ = await sheet.run { _ in }
    }
    return news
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
    let seconds = Set([0, 10, 60, 300, 3600, ItemLimits.reuse, present]).sorted()
    return Choice(seconds.map { ($0 == 0 ? "Every time" : "After \($0.asDuration)", $0) }, selected: present)
  }
}

extension KeyUses {
  /// It waits for ssh and git, and so runs off the window's thread.
  static func run<Value: Sendable>(_ work: @escaping @Sendable (KeyUses) throws -> Value) async throws
    -> Value
  {
    try await onOwnThread { try work(KeyUses(runtime: Biod().folder)) }
  }
}
