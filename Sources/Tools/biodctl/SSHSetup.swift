import BiodKit
import BiodPosix

/// Points a user's ssh and git at one of biod's keys. `SSH_AUTH_SOCK` is left alone, and with it their other agent.
struct SSHSetup {
  private static let include = "Include ~/.ssh/biod/config"

  private let key: KeyInfo
  private let socket: String
  /// The user's .ssh
  private let sshFolder: String

  init(key: KeyInfo, socket: String) throws {
    guard socket.hasPrefix("/"), Self.isPlain(socket, orAmong: "/") else {
      throw Refusal(
        .invalidInput, "For this, BIOD_RUNTIME_DIR must be a full path of letters, digits, and ._-")
    }
    guard let home = ThisProcess.environment("HOME"), home.hasPrefix("/") else {
      throw Refusal(.invalidInput, "Set HOME to your home folder.")
    }
    (self.key, self.socket, sshFolder) = (key, socket, home + "/.ssh")
  }

  /// ssh takes the first value that it finds for a setting, so the newest comes first, and before the user's own.
  func logIn(to hosts: [String]) throws {
    // An IPv6 address has at least two colons, so one alone comes before a port.
    if let odd = hosts.first(where: { !Self.isPlain($0, orAmong: "*?!:") || $0.count { $0 == ":" } == 1 }) {
      throw Refusal(.invalidInput, "\(odd.prefix(60)) is not a host. Give a name alone, such as github.com.")
    }
    // The file is named for the key itself, so that it outlasts a renaming.
    let file = (key.jwk["kid"] ?? "") + ".pub"
    try write(Array((key.ssh + "\n").utf8), to: file)
    let heading = "Host " + hosts.joined(separator: " ")
    let block = [heading, "  IdentityAgent " + socket, "  IdentityFile ~/.ssh/biod/" + file]
    var isReplaced = false
    let others = try lines(of: "biod/config").filter { line in
      if line.starts(with: "Host ".utf8) { isReplaced = line.elementsEqual(heading.utf8) }
      return !isReplaced
    }
    try write(
      block.flatMap { Array(($0 + "\n").utf8) } + others.joined(separator: Self.newline), to: "config")
    let own = try lines(of: "config")
    guard own.first?.starts(with: Self.include.utf8) != true else { return }
    let rest = own.filter { !$0.elementsEqual(Self.include.utf8) }.joined(separator: Self.newline)
    try Files.replace(sshFolder + "/config") { try $0.write(Array((Self.include + "\n").utf8) + rest) }
  }

  /// git has no setting for the agent, so it is given a program that chooses one.
  func signCommits() throws {
    let program = "\(sshFolder)/biod/git-sign"
    if let earlier = try git("--get", "gpg.ssh.program"), !earlier.hasSuffix("/biod/git-sign") {
      try git("biod.otherSigner", earlier)
    }
    let script = """
      #!/bin/sh
      # git's gpg.ssh.program, written by biodctl key use. It asks biod for biod's keys, and is ssh-keygen, or the
      # program that git had before, for all others.
      for word; do
        [ "${previous-}" != -f ] || file=$word
        previous=$word
      done
      if [ "$2" = sign ] && SSH_AUTH_SOCK=\(socket) ssh-add -L 2>/dev/null | grep -o 'AAAA[^ ]*' | grep -qFf - -- "$file"; then
        SSH_AUTH_SOCK=\(socket) exec ssh-keygen "$@"
      fi
      exec "$(git config --path biod.otherSigner || echo ssh-keygen)" "$@"

      """
    try write(Array(script.utf8), to: "git-sign", isProgram: true)
    try git("gpg.ssh.program", program)
    try git("gpg.format", "ssh")
    try git("user.signingkey", "key::" + key.ssh)
  }

  /// What still points at the key, and so fails once it has gone.
  func leftovers() -> [String] {
    let file = Array(((key.jwk["kid"] ?? "") + ".pub").utf8)
    let isForHosts =
      (try? lines(of: "biod/config"))?.contains { $0.suffix(file.count).elementsEqual(file) } == true
    let blob = key.ssh.split(separator: " ").prefix(2).joined(separator: " ")
    let isForGit = (try? git("--get", "user.signingkey"))?.hasPrefix("key::" + blob) == true
    return
      (isForHosts ? ["ssh is still set to use it. Delete its hosts' lines from ~/.ssh/biod/config."] : [])
      + (isForGit
        ? ["git is still set to sign with it. Run: git config --global --unset user.signingkey"] : [])
  }

  private static let newline = [UInt8(ascii: "\n")]

  /// Whether it means the same to ssh and to a shell as it does to a person.
  private static func isPlain(_ text: String, orAmong marks: String) -> Bool {
    !text.isEmpty && text.allSatisfy { $0.isLetter || $0.isNumber || ("._-" + marks).contains($0) }
  }

  private func lines(of name: String) throws -> [ArraySlice<UInt8>] {
    let path = "\(sshFolder)/\(name)"
    guard Files.exists(path) else { return [] }
    return try Files.read(path).split(separator: Self.newline[0], omittingEmptySubsequences: false)
  }

  private func write(_ bytes: [UInt8], to name: String, isProgram: Bool = false) throws {
    for folder in [sshFolder, sshFolder + "/biod"] { try Files.makeFolder(folder, mode: 0o700) }
    try Files.replace("\(sshFolder)/biod/\(name)") { file in
      try file.write(bytes)
      if isProgram { try file.makeExecutable() }
    }
  }

  /// Sets one of the user's settings, or with `--get` reads it. Nil if it is not set.
  @discardableResult
  private func git(_ first: String, _ second: String) throws -> String? {
    let (status, output) = try Subprocess.run(["git", "config", "--global", first, second])
    if status == 1, first == "--get" { return nil }
    guard status == 0 else { throw Refusal(.unavailable, "git config failed: \(output)") }
    return output
  }
}
