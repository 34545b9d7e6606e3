/// What one `key use` did to git's global settings or to one repository's, and what was there before.
struct GitChange: Codable {
  struct Setting: Codable {
    let name: String
    let value: String
    /// A setting may have several values, or none.
    var earlier: [String]
  }

  /// A line in a file of allowed signers.
  struct Signer: Codable {
    let file: String
    let line: String
  }

  let repository: String?
  let signingKey: String
  var settings: [Setting]
  var signer: Signer?
  /// The file of global settings that was changed.
  var file: String?

  var key: UsedKey? { UsedKey(signingKey: signingKey) }

  static func isSigner(_ program: String?) -> Bool { program?.hasSuffix("/biod/git-sign") == true }

  /// A set-up that the user copied into read-only settings, or that of an earlier release, which kept only the
  /// program that it replaced.
  static func unrecorded() throws -> GitChange? {
    let git = Git(repository: nil)
    guard let program = try git.values(of: "gpg.ssh.program").last, isSigner(program),
      let signingKey = try git.values(of: "user.signingkey").last, UsedKey(signingKey: signingKey) != nil
    else { return nil }
    let other = try git.values(of: "biod.otherSigner")
    // Whoever had a program for ssh signatures had that format too.
    let last: Setting =
      other.last.map { .init(name: "biod.otherSigner", value: $0, earlier: []) }
      ?? .init(name: "gpg.format", value: "ssh", earlier: [])
    let settings = [
      .init(name: "gpg.ssh.program", value: program, earlier: other),
      .init(name: "user.signingkey", value: signingKey, earlier: []), last,
    ]
    return GitChange(repository: nil, signingKey: signingKey, settings: settings)
  }

  /// A shell script that undoes the settings of `changes`, which are oldest first.
  static func undoing(_ changes: [GitChange]) -> String {
    String(decoding: PackageResources.git_undo_sh, as: UTF8.self)
      + changes.reversed().flatMap(\.undoing).map { $0 + "\n" }.joined()
  }

  /// Makes undoing this change undo the one before it too.
  mutating func absorb(_ previous: GitChange) {
    for old in previous.settings {
      if let index = settings.firstIndex(where: { $0.name == old.name }) {
        if settings[index].earlier == [old.value] { settings[index].earlier = old.earlier }
      } else {
        settings.append(old)
      }
    }
  }

  /// If the user has gone on to an ssh key of their own, that needs the format to stay.
  private var undoing: [String] {
    func command(_ setting: Setting) -> String {
      (["put_back", setting.name, setting.value] + setting.earlier).map(\.quoted).joined(separator: " ")
    }
    let check = "signs_with_another_ssh_key \((key?.publicHalf ?? signingKey).quoted) || "
    return ["", "repository=\((repository ?? "").quoted) file=\((file ?? "").quoted)"]
      + settings.filter { $0.name == "gpg.format" }.map { check + command($0) }
      + settings.filter { $0.name != "gpg.format" }.map(command)
  }
}
