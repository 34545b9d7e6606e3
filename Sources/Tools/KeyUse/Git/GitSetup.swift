import BiodKit
import BiodPosix
import FoundationEssentials

/// Has git sign with biod's keys. Each change is recorded before it is made, so that it can always be undone.
struct GitSetup {
  private static let record = "git.json"

  private let folder: SetupFolder
  private let socket: String
  /// Oldest first.
  private var changes: [GitChange] = []

  init(in folder: SetupFolder, socket: String) throws {
    (self.folder, self.socket) = (folder, socket)
    if let text = try folder.text(Self.record) {
      guard let recorded = try? JSONDecoder().decode([GitChange].self, from: Data(text.utf8)) else {
        throw Refusal(
          .unsuitable,
          "\(folder[Self.record]) is damaged. Delete it, after running: sh \(folder["git-undo"].quoted)")
      }
      changes = recorded
    }
    if Files.exists(folder["git-sign"]) { try adoptUnrecordedChange() }
  }

  var keys: [UsedKey] { changes.compactMap(\.key) }

  /// The changes whose key git does sign with: one at most for each repository.
  func inEffect() throws -> [GitChange] {
    try changes.filter { try Git(repository: $0.repository).exists() && fileNaming($0) != nil }
  }

  mutating func use(_ key: UsedKey, as wish: GitWish) throws -> [String] {
    try adoptUnrecordedChange()
    let (git, wanted) = (Git(repository: wish.repository), try plan(key, wish))
    var change = wanted
    change.settings = try wanted.settings.filter {
      try git.values(of: $0.name, withIncludes: true).last != $0.value
    }
    changes.append(change)
    do {
      try save()
      try make(change)
      try requireInEffect(wanted)
      if wish.repository == nil {
        changes[changes.count - 1].file = try Git.globalFile()
        try save()
      }
    } catch {
      try undo(at: changes.count - 1)
      throw error
    }
    if let same = changes.dropLast().firstIndex(where: { $0.repository == wish.repository && $0.key == key })
    {
      if change.signer == nil { changes[changes.count - 1].signer = changes[same].signer.take() }
      try undo(at: same)
    }
    guard wish.repository == nil, let here = try Git.repository(around: "."),
      let own = try Git(repository: here).effective("user.signingkey"), UsedKey(signingKey: own.value) != key
    else { return [] }
    return ["The repository \(here) keeps its own key, from \(own.file)."]
  }

  mutating func unuse(_ key: UsedKey) throws -> [String] {
    var notes: [String] = []
    for (index, change) in changes.enumerated().reversed() where change.key == key {
      if let repository = change.repository, try !Git(repository: repository).exists() {
        notes.append(
          "The repository \(repository) is not there. If you have moved it, move it back and repeat this.")
        continue
      }
      try undo(at: index)
      if let file = try fileNaming(change) {
        notes.append("git still signs with the key, since \(file) names it.")
      }
    }
    return notes
  }

  /// All that the wish takes, whether or not it is so already.
  private func plan(_ key: UsedKey, _ wish: GitWish) throws -> GitChange {
    let git = Git(repository: wish.repository)
    let program = try git.effective("gpg.ssh.program")?.value
    let other = GitChange.isSigner(program) ? try git.effective("biod.othersigner")?.value : program
    var values = other.map { [("biod.otherSigner", $0)] } ?? []
    values += [
      ("gpg.ssh.program", folder["git-sign"]), ("gpg.format", "ssh"), ("user.signingkey", key.signingKey),
    ]
    if wish.signsEveryCommit, try !wish.alreadySignsEveryCommit() {
      values.append(("commit.gpgsign", "true"))
    }
    var signer: GitChange.Signer?
    if wish.verifies || changes.contains(where: { $0.repository == wish.repository && $0.signer != nil }) {
      let file = try wish.signersFile() ?? folder["allowed-signers"]
      if file == folder["allowed-signers"] { values.append(("gpg.ssh.allowedSignersFile", file)) }
      let email = try git.effective("user.email")?.value ?? ""
      let line = "\(email.isPlain(orAmong: "@+") ? email : "me") namespaces=\"git\" \(key.publicHalf)"
      if try !UserFile(path: file).bytes().contains(key.publicHalf.utf8) {
        signer = .init(file: file, line: line)
      }
    }
    return GitChange(
      repository: wish.repository, signingKey: key.signingKey,
      settings: try values.map { .init(name: $0, value: $1, earlier: try git.values(of: $0)) }, signer: signer
    )
  }

  private func make(_ change: GitChange) throws {
    do {
      for setting in change.settings {
        try Git(repository: change.repository).set(setting.name, to: setting.value)
      }
    } catch {
      let list = change.settings.map { "\($0.name) = \($0.value)" }.joined(separator: "; ")
      throw Refusal(.permissionDenied, "\(error) Add these settings yourself, and then try again: \(list)")
    }
    guard let signer = change.signer else { return }
    guard signer.file.hasPrefix("/"), UserFile(path: signer.file).isWritable else {
      throw Refusal(
        .permissionDenied, "Add this line to \(signer.file) yourself, and then try again: \(signer.line)")
    }
    try UserFile(path: signer.file).addAtTop(signer.line)
  }

  private func requireInEffect(_ change: GitChange) throws {
    for setting in change.settings {
      let found = try Git(repository: change.repository).effective(setting.name.lowercased())
      guard found?.value != setting.value else { continue }
      throw Refusal(
        .unsuitable,
        "Nothing was changed, since git would still take \(setting.name) from \(found?.file ?? "elsewhere"). "
          + "Remove it there" + (change.repository == nil ? ", or set up one repository alone." : "."))
    }
  }

  /// A change that a later one covers leaves its settings for that one to undo.
  private mutating func undo(at index: Int) throws {
    let change = changes[index]
    if let next = changes[(index + 1)...].firstIndex(where: { $0.repository == change.repository }) {
      changes[next].absorb(change)
    } else {
      let answer = try Subprocess.ask(["sh"], input: Array(GitChange.undoing([change]).utf8))
      guard answer.status == 0 else {
        let list = change.settings.map { setting in
          setting.earlier.last.map { "set \(setting.name) to \($0)" } ?? "remove " + setting.name
        }
        throw Refusal(
          .permissionDenied,
          "git says: \(answer.complaint). In its settings, \(list.joined(separator: "; ")).")
      }
    }
    if let signer = change.signer { try UserFile(path: signer.file).remove(signer.line) }
    changes.remove(at: index)
    try save()
  }

  private func save() throws {
    guard !changes.isEmpty else {
      let isNamed = GitChange.isSigner(try Git(repository: nil).effective("gpg.ssh.program")?.value)
      return folder.remove([Self.record, "git-undo"] + (isNamed ? [] : ["git-sign"]))
    }
    let encoder = JSONEncoder()
    encoder.outputFormatting = [.prettyPrinted, .sortedKeys, .withoutEscapingSlashes]
    try folder.write(String(decoding: try encoder.encode(changes), as: UTF8.self), to: Self.record)
    try folder.write(GitChange.undoing(changes), to: "git-undo")
    let signer = String(decoding: PackageResources.git_sign_sh, as: UTF8.self)
    try folder.write(signer.replacing("@SOCKET@", with: socket.quoted), to: "git-sign", isProgram: true)
  }

  /// The file from which git takes this change's key. Nil if it takes another.
  private func fileNaming(_ change: GitChange) throws -> String? {
    let git = Git(repository: change.repository)
    guard UsedKey(signingKey: try git.values(of: "user.signingkey", withIncludes: true).last) == change.key
    else { return nil }
    return try git.effective("user.signingkey")?.file
  }

  private mutating func adoptUnrecordedChange() throws {
    guard !changes.contains(where: { $0.repository == nil }), let change = try GitChange.unrecorded() else {
      return
    }
    changes.append(change)
  }
}
