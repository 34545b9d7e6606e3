import BiodKit
import BiodPosix

/// git's settings for one repository, or the user's global ones. git itself reads and writes them.
struct Git {
  struct Setting {
    let file: String
    /// Its section and its last part are in lower case.
    let name: String
    let value: String
  }

  /// Nil for the global settings.
  let repository: String?

  /// The repository that a folder lies in. For a linked work tree that is the main one, whose settings it shares.
  static func repository(around folder: String) throws -> String? {
    let answer = try Subprocess.ask([
      "git", "-C", folder, "rev-parse", "--path-format=absolute", "--git-common-dir",
    ])
    guard answer.status == 0, case let path = answer.output.trimmed else { return nil }
    return path.hasSuffix("/.git") ? String(path.dropLast("/.git".count)) : path
  }

  /// Includes are not followed.
  static func settings(in file: String) throws -> [Setting] {
    try Git(repository: nil).list(["--file", file])
  }

  /// The repository's own settings, or else the system's and the global ones. Includes are not followed.
  func settings() throws -> [Setting] { try list(repository == nil ? [] : [scope]) }

  /// The file that `set` changes for the global settings. It must exist.
  static func globalFile() throws -> String? { try Git(repository: nil).list(["--global"]).last?.file }

  /// Whether the repository is still where it was.
  func exists() throws -> Bool { try repository.map { try Self.repository(around: $0) == $0 } ?? true }

  /// The value that git goes by, from whichever file. `type` is one that `git config --type` takes.
  func effective(_ name: String, type: String? = nil) throws -> Setting? {
    let options = ["--show-origin"] + (type.map { ["--type", $0] } ?? []) + ["--get-regexp", "^\(name)$"]
    return listing(try config(options)).last
  }

  /// The values in the file that `set` changes.
  func values(of name: String, withIncludes: Bool = false) throws -> [String] {
    try config([scope, withIncludes ? "--includes" : "--no-includes", "--get-all", name])
      .split(separator: "\0", omittingEmptySubsequences: false).dropLast().map(String.init)
  }

  func set(_ name: String, to value: String) throws { _ = try config([scope, "--replace-all", name, value]) }

  private var scope: String { repository == nil ? "--global" : "--local" }

  private func list(_ source: [String]) throws -> [Setting] {
    listing(try config(source + ["--list", "--show-origin", "--no-includes"]))
  }

  private func config(_ words: [String]) throws -> String {
    let answer = try Subprocess.ask(["git", "-C", repository ?? "/", "config", "-z"] + words)
    let isUnset = answer.status == 1 && !words.contains("--replace-all")
    guard answer.status == 0 || isUnset else { throw Refusal(.unsuitable, "git says: \(answer.complaint).") }
    return answer.output
  }

  /// For each setting git prints `file:PATH`, NUL, the name, a newline, the value and NUL.
  private func listing(_ output: String) -> [Setting] {
    let fields = output.split(separator: "\0")
    return stride(from: 1, to: fields.count, by: 2).map { index in
      let name = fields[index].prefix { $0 != "\n" }
      let file = fields[index - 1].trimmingPrefix("file:")
      return Setting(
        file: file.hasPrefix("/") ? String(file) : "\(repository ?? "")/\(file)", name: String(name),
        value: String(fields[index][name.endIndex...].dropFirst()))
    }
  }
}
