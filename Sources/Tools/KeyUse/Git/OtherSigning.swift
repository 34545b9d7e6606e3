import BiodPosix

/// Finds the ways in which the user signs commits already.
struct OtherSigning {
  /// Where a setting is: in the global files, in one that they include on a condition, or in a repository's own.
  private enum Place { case global, conditional, repository }

  let home: String
  let besides: UsedKey?

  /// A sentence for each, on what a global `gpg.format = ssh` and a new global key would do to it.
  func harms() throws -> [String] {
    var seen: [FileFacts.Identity] = []
    var found = try harms(in: Git(repository: nil).settings(), at: .global, seen: &seen)
    if let here = try Git.repository(around: "."), case let own = try Git(repository: here).settings(),
      !own.contains(where: { $0.name == "gpg.format" })
    {
      found += try harms(in: own, at: .repository, seen: &seen)
    }
    return try found + openPGPHarm()
  }

  /// Follows every include, whatever its condition: some repository meets it.
  private func harms(in settings: [Git.Setting], at place: Place, seen: inout [FileFacts.Identity]) throws
    -> [String]
  {
    var found: [String] = []
    for setting in settings {
      let isIncludeIf = setting.name.hasPrefix("includeif.") && setting.name.hasSuffix(".path")
      guard isIncludeIf || setting.name == "include.path" else {
        let hasFormat = settings.contains { $0.file == setting.file && $0.name == "gpg.format" }
        found += try harm(to: setting, at: place, hasFormat: hasFormat).map { [$0] } ?? []
        continue
      }
      let path = path(of: setting)
      guard let file = FileFacts(path: path), file.isRegular, !seen.contains(file.identity) else { continue }
      seen.append(file.identity)
      let inner = place == .global && isIncludeIf ? .conditional : place
      found += try harms(in: Git.settings(in: path), at: inner, seen: &seen)
    }
    return found
  }

  private func harm(to setting: Git.Setting, at place: Place, hasFormat: Bool) throws -> String? {
    let isKey =
      setting.name == "user.signingkey" && UsedKey(signingKey: setting.value).map { $0 != besides } ?? true
    let isOtherWay =
      setting.name == "gpg.ssh.defaultkeycommand" || setting.name == "gpg.format" && setting.value == "x509"
    guard isKey || isOtherWay, !setting.value.isEmpty else { return nil }
    let what = "\(setting.name) = \(setting.value.prefix(80)) in \(setting.file)"
    guard place != .global else { return "git would no longer sign by \(what)." }
    // git adds a new section at the end of its file, where it overrides all that is included above it.
    let remedies =
      (try !hasFormat && changesFormat() ? ["sets gpg.format too"] : [])
      + (place == .conditional ? ["is included at the end of your git config"] : [])
    guard !remedies.isEmpty else { return nil }
    return "Repositories with \(what) could fail to sign with it, "
      + "until that file \(remedies.joined(separator: " and "))."
  }

  private func changesFormat() throws -> Bool {
    try Git(repository: nil).effective("gpg.format")?.value != "ssh"
  }

  private func path(of include: Git.Setting) -> String {
    if include.value.hasPrefix("~/") { return home + include.value.dropFirst() }
    return include.value.hasPrefix("/") ? include.value : Files.folder(of: include.file) + "/" + include.value
  }

  /// gpg is not run for someone who has never used it, since it would make its folder.
  private func openPGPHarm() throws -> [String] {
    guard Files.exists(ThisProcess.environment("GNUPGHOME") ?? home + "/.gnupg") else { return [] }
    let program =
      try Git(repository: nil).effective(#"gpg(\.openpgp)?\.program"#, type: "path")?.value ?? "gpg"
    let listing = try? Subprocess.ask([program, "--batch", "--with-colons", "--list-secret-keys"])
    let keys = (listing?.output ?? "").split(separator: "\n").filter { $0.hasPrefix("sec:") }.compactMap {
      $0.split(separator: ":", omittingEmptySubsequences: false).dropFirst(4).first.map(String.init)
    }
    guard !keys.isEmpty else { return [] }
    return [
      "A repository that signs with your OpenPGP key (\(keys.abridged)) would fail to, or use biod's key instead, "
        + "until it sets user.signingkey and gpg.format = openpgp itself."
    ]
  }
}
