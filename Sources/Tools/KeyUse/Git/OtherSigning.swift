import BiodPosix

/// Finds the ways in which the user signs commits already.
struct OtherSigning {
  let home: String
  let besides: UsedKey?

  /// A sentence for each, on what a global `gpg.format = ssh` and a new global key would do to it.
  func harms() throws -> [String] {
    var seen: [FileFacts.Identity] = []
    var found = try harms(in: Git(repository: nil).settings(), isConditional: false, seen: &seen)
    if let here = try Git.repository(around: "."), case let own = try Git(repository: here).settings(),
      !own.contains(where: { $0.name == "gpg.format" })
    {
      found += try harms(in: own, isConditional: true, seen: &seen)
    }
    return try found + openPGPHarm()
  }

  /// Follows every include, whatever its condition: some repository meets it.
  private func harms(in settings: [Git.Setting], isConditional: Bool, seen: inout [FileFacts.Identity]) throws
    -> [String]
  {
    var found: [String] = []
    for setting in settings {
      let isIncludeIf = setting.name.hasPrefix("includeif.") && setting.name.hasSuffix(".path")
      guard isIncludeIf || setting.name == "include.path" else {
        let hasFormat = settings.contains { $0.file == setting.file && $0.name == "gpg.format" }
        found += harm(to: setting, isConditional: isConditional, hasFormat: hasFormat).map { [$0] } ?? []
        continue
      }
      let path = path(of: setting)
      guard let file = FileFacts(path: path), file.isRegular, !seen.contains(file.identity) else { continue }
      seen.append(file.identity)
      found += try harms(in: Git.settings(in: path), isConditional: isConditional || isIncludeIf, seen: &seen)
    }
    return found
  }

  private func harm(to setting: Git.Setting, isConditional: Bool, hasFormat: Bool) -> String? {
    let isKey =
      setting.name == "user.signingkey" && UsedKey(signingKey: setting.value).map { $0 != besides } ?? true
    let isOtherWay =
      setting.name == "gpg.ssh.defaultkeycommand" || setting.name == "gpg.format" && setting.value == "x509"
    guard isKey || isOtherWay, !setting.value.isEmpty else { return nil }
    let what = "\(setting.name) = \(setting.value.prefix(80)) in \(setting.file)"
    guard isConditional else { return "git would no longer sign by \(what)." }
    return hasFormat
      ? "Repositories with \(what) would keep it, if that file is included last."
      : "Repositories with \(what) could fail to sign, until that file sets gpg.format too."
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
