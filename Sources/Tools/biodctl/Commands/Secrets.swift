import BiodBase64
import BiodConsole
import BiodDaemonConsole
import BiodKit
import BiodPosix

extension Command {
  static let secretSet = Command(
    name: "secret set",
    syntax: "NAME [--policy owner|finger|open] [--reuse SECONDS] [--allow-empty] [--with METHOD]",
    summary: "Store all of standard input as a secret",
    details: """
      An owner secret (the default) is released by finger, passcode or password, and an open one with no
      prompt. A finger secret is released only by a finger, and is lost for good when another is enrolled.
      Overwriting a secret takes what reading it takes, or your password, and keeps its policy and its
      reuse window, for which see secret reuse.
      At a terminal the value is one line of up to 1024 bytes, unseen. An empty value needs --allow-empty.
      """,
    examples: [
      #"printf %s "$token" | biodctl secret set mail --policy open"#, "biodctl secret set vault < key.bin",
    ],
    operands: 1...1, flags: ["allow-empty"], valued: ["policy", "reuse", "with"]
  ) { run in
    let name = run.options.operands[0]
    let (policy, reuse): (Policy?, Int?) = try (run.choice("policy"), run.number("reuse"))
    let value = Base64.standard.encode(try run.secretValue())
    guard !value.isEmpty || run.options.has("allow-empty") else {
      throw Refusal(
        .invalidInput, "The value is empty, so nothing was stored. If that is meant, add --allow-empty.")
    }
    var run = run
    run.keyboard = .controllingTerminal()
    _ = try run.withProof(to: "replace the secret \(name)", for: run.policy(ofSecret: name), changing: true) {
      try run.call(
        SetSecret(user: run.user, proof: $0, name: name, policy: policy, reuse: reuse, value: value))
    }
    try run.finish(["stored": name], ["Stored the secret \(name)."])
  }

  static let secretGet = Command(
    name: "secret get", syntax: "NAME [--reason TEXT] [--with METHOD]",
    summary: "Print a secret, byte for byte",
    details: "With --json, the value is in base64.\n\n" + Invocation.withHelp,
    examples: [#"biodctl secret get vault --reason "Open the vault" > key.bin"#], operands: 1...1,
    valued: ["reason", "with"]
  ) { run in
    let name = run.options.operands[0]
    let secret = try run.withProof(to: "read the secret \(name)", for: run.policy(ofSecret: name)) {
      try run.call(GetSecret(user: run.user, proof: $0, reason: run.options["reason"], name: name))
    }
    try run.options.has("json")
      ? run.print([run.json(secret)]) : Descriptor.output.write(Array(secret.data()))
  }

  static let secretReuse = Command(
    name: "secret reuse", syntax: "NAME... SECONDS [--with METHOD]", summary: "Change secrets' reuse windows",
    details: """
      One approval then serves the same login session for up to 28800 seconds (eight hours), or until the screen
      locks. With 0, each read asks. A longer window takes what reading the secret takes.
      """,
    examples: ["biodctl secret reuse aws/id aws/key 3600"], operands: 2...ItemLimits.secretsAtOnce + 1,
    valued: ["with"]
  ) { run in
    guard let seconds = run.options.operands.last.flatMap({ Int($0.trimmed) }) else {
      throw Refusal(.invalidInput, "Give the window last, in seconds, such as 3600 for an hour.")
    }
    let names = run.options.operands.dropLast().distinct
    try run.setReuse(seconds, of: names)
    let effect = seconds == 0 ? "serves only its own request" : "lasts for \(seconds.asDuration)"
    try run.finish(["reuse": seconds], ["One approval of \(names.asSecrets) now \(effect)."])
  }

  static let secretList = Command(
    name: "secret list", syntax: "[--names]", summary: "List your secrets, without their values",
    details: Invocation.namesHelp, examples: ["biodctl secret list"], flags: ["names"]
  ) { run in
    try run.list { (secret: SecretInfo) in
      run.options.has("names") ? secret.name : secret.line
    } pages: { (after: String?) in
      let page = try run.call(ListSecrets(user: run.user, after: after))
      return (page.secrets, page.next)
    }
  }

  static let secretDelete = Command(
    name: "secret delete", syntax: "NAME [--with METHOD]", summary: "Delete a secret for good",
    details: "It takes what reading the secret takes, or your password.",
    examples: ["biodctl secret delete mail"],
    operands: 1...1, valued: ["with"]
  ) { run in
    let name = run.options.operands[0]
    _ = try run.withProof(to: "delete the secret \(name)", for: run.policy(ofSecret: name), changing: true) {
      try run.call(DeleteSecret(user: run.user, proof: $0, name: name))
    }
    try run.finish(["deleted": name], ["Deleted the secret \(name)."])
  }
}

extension SecretInfo {
  fileprivate var line: String {
    name.padded(to: 32) + policy.rawValue
      + (!usable ? "  invalidated by a change of fingers" : reuse > 0 ? "  reuse \(reuse) s" : "")
  }
}

extension Invocation {
  func setReuse(_ seconds: Int, of names: [String]) throws {
    _ = try calling(to: "let one approval of \(names.asSecrets) last \(seconds.asDuration)") {
      SetSecretReuse(user: user, proof: $0, names: names, reuse: seconds)
    }
  }

  fileprivate func secretValue() throws -> [UInt8] {
    do {
      guard isInteractive else { return try Descriptor.input.readAll(limit: ItemLimits.secret) }
      return Array((try Descriptor.input.readHidden("Secret: ", refusingMore: true) ?? "").utf8)
    } catch let error as SystemError {
      let fault =
        isInteractive
        ? "At a terminal a secret is one line, of up to 1024 bytes. Give any other from a file or a pipe."
        : error.isTooLarge
          ? "A secret may be \(ItemLimits.secret >> 20) MiB at most. Store a key to it instead."
          : "Standard input cannot be read (\(error)). Give the value from a file or a pipe."
      throw Refusal(.invalidInput, fault + " Nothing was stored.")
    }
  }

  /// It decides only what to ask for. Nothing is asked for a secret that is not there, and what is wrong
  /// with one that is, the call itself will say.
  fileprivate func policy(ofSecret name: String) -> Policy {
    do { return try call(DescribeSecret(user: user, name: name)).secret.policy } catch {
      return (error as? Refusal)?.kind == .tampered ? .finger : .open
    }
  }
}
