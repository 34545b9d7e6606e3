import BiodProtocol

extension Command {
  static let sign = Command(
    name: "sign", syntax: "--audience TEXT [--key NAME] [--reason TEXT] [--with METHOD] NONCE",
    summary: "Sign a challenge, and print the statement (a JWT)", details: Invocation.withHelp,
    examples: [#"biodctl sign --audience https://example.com --reason "Sign in" -- "$nonce""#],
    operands: 1...1,
    valued: ["audience", "key", "reason", "with"]
  ) { run in
    guard let audience = run.options["audience"] else {
      throw Refusal(.invalidInput, "Say whom the statement is for, with --audience TEXT")
    }
    let key = try run.call(GetKey(user: run.user, key: run.options["key"] ?? "device"))
    let signed = try run.withProof {
      try run.call(
        Sign(
          user: run.user, proof: $0, reason: run.options["reason"], key: key.name, audience: audience,
          nonce: run.options.operands[0]))
    }
    try run.finish(signed, [signed.statement])
  }

  static let keyShow = Command(
    name: "key show", syntax: "[NAME] [--format jwk|pem|ssh]", summary: "Print the public half of a key",
    details: "Your first finger or passcode makes the key called device. The default format is jwk.",
    examples: ["biodctl key show device", "biodctl key show device --format pem"], operands: 0...1,
    valued: ["format"]
  ) { run in
    let format = run.options["format"]?.trimmed.lowercased() ?? "jwk"
    guard ["jwk", "pem", "ssh"].contains(format) else {
      throw Refusal(.invalidInput, "--format takes jwk, pem or ssh")
    }
    let key = try run.call(GetKey(user: run.user, key: run.options.operands.first ?? "device"))
    guard format != "jwk" else { return try run.print([run.json(key.jwk)]) }
    let text = format == "pem" ? key.pem : key.ssh
    try run.finish(["name": key.name, format: text], text.split(separator: "\n").map(String.init))
  }
}
