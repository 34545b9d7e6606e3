import BiodConsole
import BiodDaemonConsole
import BiodKeyUse
import BiodKit
import BiodPosix

extension Command {
  static let keyUse = Command(
    name: "key use", syntax: "NAME [HOST...] [--git] [--repository DIR] [--sign-all] [--verify] [--yes]",
    summary: "Set up ssh and git to use a key",
    details: """
      ssh then logs in to these hosts with this key, and with no other of biod's. A HOST is a name as you type
      it to ssh, or a pattern. Other hosts go on using your other agent.

      With --git, git signs with the key. If you sign another way already, it says what would break and asks, or
      takes --yes. --repository sets up one repository alone. At a terminal it offers to sign every commit
      (--sign-all), and to have git log --show-signature verify the key's signatures (--verify).

      It writes files in ~/.ssh/biod, and one line at the top of ~/.ssh/config. key unuse undoes all of it.
      """,
    examples: [
      "biodctl key use github github.com --git", "biodctl key use work '*.example.org' '!old.example.org'",
      "biodctl key use work --repository . --sign-all",
    ],
    operands: 1...100, flags: ["git", "sign-all", "verify", "yes"], valued: ["repository"]
  ) { run in
    let hosts = try HostPatterns(typed: Array(run.options.operands.dropFirst()))
    let isForGit = ["git", "repository", "sign-all", "verify"].contains(where: run.options.has)
    guard hosts != nil || isForGit else {
      throw Refusal(.invalidInput, "Name the hosts that the key is for, or add --git, or both.")
    }
    let uses = try run.keyUses()
    let key = try run.call(GetKey(user: nil, key: run.options.operands[0])).key
    let keys = try run.call(ListKeys(user: nil)).keys
    try KeyUses.requireSuitable(key, among: keys)
    let wish = isForGit ? try run.withOffers(run.whereToSign(with: key, uses), for: key) : nil
    try uses.use(key, among: keys, for: hosts, git: wish).forEach(say)
    if hosts != nil, let option = uses.sshOption {
      say("HOME is not your account's home folder, so give ssh: \(option)")
    }
    let done = [
      hosts.map { "ssh now logs in to \($0) with the key \(key.name)." },
      try wish.map { wish in
        let (commit, place) = (
          try wish.alreadySignsEveryCommit() ? "git commit" : "git commit -S", wish.repository
        )
        return "\(commit) now signs with the key \(key.name)\(place.map { " in " + $0 } ?? "")."
      },
    ]
    try run.finish(key, done.compactMap { $0 })
  }

  static let keyUnuse = Command(
    name: "key unuse", syntax: "NAME", summary: "Put back what key use changed",
    details: """
      The key's hosts and git go back to what they had before. A setting that you have changed since stays. It also
      works for a key that is gone, and while the daemon is not running.
      """,
    examples: ["biodctl key unuse github"], operands: 1...1
  ) { run in
    let (name, uses) = (run.options.operands[0], try run.keyUses())
    let keys = (try? run.call(ListKeys(user: nil)).keys) ?? []
    var notes = try uses.unuse(goneKeysNamed: name, among: keys)
    if notes == nil || keys.contains(where: { Name($0.name) == Name(name) }),
      let more = try uses.unuse(run.call(GetKey(user: nil, key: name)).key)
    {
      notes = (notes ?? []) + more
    }
    for note in notes ?? [] { say(note) }
    try run.finish(["unused": name], [notes == nil ? "The key \(name) was not in use." : Invocation.putBack])
  }
}

extension Invocation {
  static let putBack = "Undid what key use had changed."

  func keyUses() throws -> KeyUses {
    guard user == nil else {
      throw Refusal(.invalidInput, "This changes a user's own files. Run it as that user.")
    }
    return try KeyUses(runtime: daemon.folder)
  }

  fileprivate func whereToSign(with key: KeyInfo, _ uses: KeyUses) throws -> GitWish {
    let asked = try GitWish(in: options["repository"])
    guard asked.repository == nil, let harm = try uses.harmOfSigningEverywhere(with: key) else {
      return asked
    }
    let alone = "To set up one repository alone, add --repository DIR."
    guard isInteractive || options.has("yes") else {
      throw Refusal(.wouldInvalidate, "\(harm) To go on, add --yes. \(alone)")
    }
    say(harm)
    if try options.has("yes") || agrees("Set up every repository anyway?") { return asked }
    if let here = try? GitWish(in: "."), try agrees("Set up \(here.repository ?? ".") alone?") { return here }
    throw Refusal(.permissionDenied, "Nothing was changed. \(alone)")
  }

  fileprivate func withOffers(_ wish: GitWish, for key: KeyInfo) throws -> GitWish {
    var wish = wish
    wish.signsEveryCommit =
      try options.has("sign-all") || !wish.alreadySignsEveryCommit() && agrees("Sign every commit?")
    wish.verifies =
      try options.has("verify")
      || isInteractive && !wish.alreadyVerifies(key)
        && agrees("Have git log --show-signature verify your commits?")
    return wish
  }
}
