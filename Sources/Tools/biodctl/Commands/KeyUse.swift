import BiodConsole
import BiodDaemonConsole
import BiodKit
import BiodPosix

extension Command {
  static let keyUse = Command(
    name: "key use", syntax: "NAME [HOST...] [--git]", summary: "Set up ssh and git to use a key",
    details: """
      ssh then logs in to these hosts with the key, and with --git, git signs with it. A HOST is a name or a
      pattern, as in ssh_config. Other hosts, and repositories with a signing key of their own, go on using your
      other agent. It writes files in ~/.ssh/biod, and one line at the top of ~/.ssh/config.
      """,
    examples: [
      "biodctl key use github github.com --git", "biodctl key use work '*.example.org' '!old.example.org'",
    ],
    operands: 1...100, flags: ["git"]
  ) { run in
    let hosts = Array(run.options.operands.dropFirst())
    guard !hosts.isEmpty || run.options.has("git") else {
      throw Refusal(.invalidInput, "Name the hosts that the key is for, or add --git, or both.")
    }
    guard run.user == nil else {
      throw Refusal(.invalidInput, "This changes a user's own files. Run it as that user.")
    }
    let key = try run.call(GetKey(user: nil, key: run.options.operands[0])).key
    guard key.purpose == .ssh else {
      throw Refusal(
        .unsuitable, "The key \(key.name) is not for ssh. Make one with: biodctl key create NAME --for ssh")
    }
    let setup = try SSHSetup(key: key, socket: run.agentSocket)
    var done: [String] = []
    if !hosts.isEmpty {
      try setup.logIn(to: hosts)
      done.append("ssh now logs in to \(hosts.joined(separator: " ")) with the key \(key.name).")
    }
    if run.options.has("git") {
      try setup.signCommits()
      done.append("git commit -S now signs with the key \(key.name).")
    }
    try run.finish(key, done)
  }
}

extension Invocation {
  var agentSocket: String { daemon.folder + "/ssh-agent.sock" }
}
