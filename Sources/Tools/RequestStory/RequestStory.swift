import BiodApps
import BiodEventLoop
import BiodPosix
import BiodProtocol
import BiodSSH
import BiodTranslation

/// What a waiting request is for, in the user's language, as the dialog and notifications tell it.
package struct RequestStory: Sendable {
  package typealias Fact = (name: String, value: String)

  package private(set) var headline: String = ""
  package let icon: String?
  /// What biod has found out itself.
  package private(set) var facts: [Fact] = []
  /// What the program says, for which nothing vouches.
  package private(set) var claim: Phrase?
  /// For those who want to look closer.
  package private(set) var details: [Fact] = []

  /// Does the slow part of telling the first request.
  @Loop package static func prepare() { _ = Apps.byFile }

  /// A program or a dead mount can make a look at its files hang, and the story is then the daemon's alone.
  @Loop package static func find(for request: WaitingRequest) async -> RequestStory {
    let apps = Apps.byFile
    let found = Promise.spawn { try await onOwnThread { RequestStory(request, among: apps) } }
    return (try? await withDeadline(.milliseconds(500), found.value)) ?? RequestStory(request)
  }

  /// With `apps` it looks at the process, and at the user's files.
  package init(_ request: WaitingRequest, among apps: [String: InstalledApp]? = nil) {
    let asker = apps.map { Asker(of: request, among: $0) } ?? Asker(of: request)
    (icon, claim) = (asker.icon, request.reason.map(Phrase.init(quoting:)))
    noteDetails(of: request, asker)
    let sentence = apps == nil ? nil : request.ssh.flatMap { noteSSH($0, of: request) }
    headline = (sentence ?? request.sentence).translated(who: asker.name)
    noteItem(of: request)
  }

  private mutating func noteItem(of request: WaitingRequest) {
    guard let item = request.item else { return }
    let names = [
      "key": translate("Key"), "secret": translate("Secret"), "secrets": translate("Secrets"),
      "site": translate("Site"),
    ]
    facts.append((names[item.kind] ?? item.kind.printable, item.name.printable))
    // A browser verifies the user before it says whose passkey it is about to make.
    guard item.kind == "site", let accounts = request.accounts, accounts.count <= 1 else { return }
    facts.append(
      (translate("Account"), accounts.first?.printable ?? translate("The browser has not named it yet")))
  }

  private mutating func noteDetails(of request: WaitingRequest, _ asker: Asker) {
    guard request.pid != 0 else { return }
    let shown = request.startedBy.filter { !OtherProcess.shells.contains($0) && $0 != "systemd" }
    let starters = (shown.isEmpty ? Array(request.startedBy.prefix(1)) : shown).distinct.prefix(4)
    let rows: [(String, String?)] = [
      (translate("Program"), asker.executable), (translate("Script"), asker.script),
      (translate("Process"), "\(request.program) (pid \(request.pid))"),
      (translate("Started by"), starters.isEmpty ? nil : starters.joined(separator: ", ")),
      (translate("Terminal"), request.terminal),
    ]
    details = rows.compactMap { name, value in value.map { (name, $0.printable) } }
  }

  /// Nil if the data to be signed says no more than that a key is used.
  private mutating func noteSSH(_ use: SSHUse, of request: WaitingRequest) -> Phrase? {
    if use.forwarded { facts.append((translate("Asked from"), translate("Another machine, through ssh"))) }
    // A name that could pass for more of biod's own sentence stays among the program's words.
    guard let name = use.user ?? use.namespace,
      name.allSatisfy({ $0.isLetter || $0.isNumber || "._-@$".contains($0) })
    else { return nil }
    claim = nil
    if let user = use.user { return noteLogin(as: user, use, of: request) }
    guard name == "git" else { return Phrase("{who} wants to sign a file for “\(name)”") }
    guard !use.forwarded, let git = request.ran, git.name == "git" else {
      return Phrase("{who} wants to sign for git")
    }
    // git works from the top of its repository.
    if let folder = OtherProcess.folder(of: git.pid) {
      facts.append((translate("Repository"), abbreviated(folder).printable))
    }
    switch operand(in: OtherProcess.commandLine(of: git.pid), afterOptionsWithValues: "Cc") {
    case "tag": return Phrase("{who} wants to sign a tag")
    case "push": return Phrase("{who} wants to sign a push")
    default: return Phrase("{who} wants to sign a commit")
    }
  }

  private mutating func noteLogin(as user: String, _ use: SSHUse, of request: WaitingRequest) -> Phrase {
    let commandLine =
      use.forwarded || request.program != "ssh" ? [] : OtherProcess.commandLine(of: request.pid)
    let key = use.binding?.provenHostKey
    if let key { details.append((translate("Server's key"), sshFingerprint(of: key.blob))) }
    let hosts = KnownHosts(home: ThisProcess.environment("HOME") ?? "")
    if let server = key.flatMap({ hosts.name(of: $0, commandLine: commandLine) }) {
      return Phrase("{who} wants to log in to \(server) as \(user)")
    }
    facts.append((translate("Server"), translate("biod cannot tell which")))
    let destination = operand(in: commandLine, afterOptionsWithValues: "BbcDEeFIiJLlmOoPpQRSWw")?.split(
      separator: "@"
    ).last
    claim = destination.map { Phrase("The server is \($0).") }
    return Phrase("{who} wants to log in to a server as \(user)")
  }

  /// The first word of a command line that is neither its program, an option nor an option's value.
  private func operand(in commandLine: [String], afterOptionsWithValues letters: String) -> String? {
    var rest = commandLine.dropFirst()
    while let word = rest.popFirst() {
      guard word.hasPrefix("-") else { return word }
      if !word.hasPrefix("--"), word.dropFirst().drop(while: { !letters.contains($0) }).count == 1 {
        _ = rest.popFirst()
      }
    }
    return nil
  }

  private func abbreviated(_ path: String) -> String {
    guard let home = ThisProcess.environment("HOME"), home.count > 1, (path + "/").hasPrefix(home + "/")
    else { return path }
    return "~" + path.dropFirst(home.count)
  }
}
