import BiodAgeKeys
import BiodConsole
import BiodDaemonConsole
import BiodKeyUse
import BiodPosix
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
    let key = try run.call(GetKey(user: run.user, key: run.options["key"] ?? "device")).key
    let signed = try run.withProof(
      to: "sign in to \(audience.prefix(100)) with the key \(key.name)", for: key.policy
    ) {
      try run.call(
        Sign(
          user: run.user, proof: $0, reason: run.options["reason"], key: key.name, audience: audience,
          nonce: run.options.operands[0]))
    }
    try run.finish(signed, [signed.statement])
  }

  static let keyCreate = Command(
    name: "key create", syntax: "NAME [--for challenge|ssh|age] [--policy owner|finger] [--reuse SECONDS]",
    summary: "Make a key, and print its public half",
    details: """
      An owner key (the default) is released by finger, passcode or password. A finger key is released only
      by a finger, and is lost for good when another finger is enrolled or the last is deleted. With --reuse,
      one approval serves the same login session for up to 28800 seconds (eight hours), or until the screen locks.
      """,
    examples: ["biodctl key create github --for ssh --reuse 60", "biodctl key create bank --policy finger"],
    operands: 1...1, valued: ["for", "policy", "reuse"]
  ) { run in
    let key = try run.call(
      CreateKey(
        user: run.user, key: run.options.operands[0], purpose: run.choice("for"),
        policy: run.choice("policy", among: [.owner, .finger]),
        reuse: run.number("reuse"))
    ).key
    try run.finish(key, [key.purpose == .challenge ? run.json(key.jwk) : key.age ?? key.ssh])
  }

  static let keyList = Command(
    name: "key list", syntax: "[--names]", summary: "List your keys, and where ssh and git use them",
    details: Invocation.namesHelp,
    examples: ["biodctl key list"], flags: ["names"]
  ) { run in
    let keys = try run.call(ListKeys(user: run.user)).keys
    guard !run.options.has("names") else { return try run.finish(keys, keys.map(\.name)) }
    var places: [String: KeyPlaces] = [:]
    do { places = try (try? run.keyUses())?.places(of: keys) ?? [:] } catch {
      say("Where the keys are used is not known: \(error)")
    }
    try run.finish(
      keys.map { ListedKey(key: $0, places: places[$0.ssh]) }, keys.map { $0.line(usedIn: places[$0.ssh]) })
  }

  static let keyShow = Command(
    name: "key show", syntax: "[NAME] [--format jwk|pem|ssh|age|age-identity]",
    summary: "Print the public half of a key",
    details: """
      Your first finger or passcode makes the key called device. The format is jwk, or ssh or age for a key that is
      for those. An age-identity goes in age's file of identities; it only names the key, and is no secret.
      """,
    examples: ["biodctl key show device", "biodctl key show github --format ssh"], operands: 0...1,
    valued: ["format"]
  ) { run in
    let asked: KeyFormat? = try run.choice("format")
    let key = try run.call(GetKey(user: run.user, key: run.options.operands.first ?? "device")).key
    let isJWK = key.purpose == .challenge || run.options.has("json") && !key.jwk.isEmpty
    let format = asked ?? (isJWK ? .jwk : key.purpose == .age ? .age : .ssh)
    let texts: [KeyFormat: String?] = [
      .jwk: key.jwk.isEmpty ? nil : try run.json(key.jwk), .pem: key.pem, .ssh: key.ssh, .age: key.age,
      .ageIdentity: key.age.flatMap(AgeRecipient.init(text:))?.identity,
    ]
    let formats = KeyFormat.allCases.filter { texts[$0]??.isEmpty == false }
    guard formats.contains(format), case let text?? = texts[format] else {
      let names = formats.map(\.rawValue).joined(separator: ", ")
      throw Refusal(.unsuitable, "The key \(key.name) has no such format. Choose from: \(names).")
    }
    guard format != .jwk else { return try run.print([text]) }
    try run.finish(["name": key.name, format.rawValue: text], text.split(separator: "\n").map(String.init))
  }

  static let keyDelete = Command(
    name: "key delete", syntax: "NAME [--with METHOD]", summary: "Delete a key for good",
    details: "It takes what using the key takes, or your password. It also puts back what key use changed.",
    examples: ["biodctl key delete github"],
    operands: 1...1, valued: ["with"]
  ) { run in
    let name = run.options.operands[0]
    let key = (try? run.call(GetKey(user: run.user, key: name)))?.key
    _ = try run.withProof(to: "delete the key \(name)", for: key?.policy ?? .owner, changing: true) {
      try run.call(DeleteKey(user: run.user, proof: $0, key: name))
    }
    var lines = ["Deleted the key \(name)."]
    do {
      if let key, let uses = try? run.keyUses(),
        let notes = try uses.unuse(deleted: key, leaving: run.call(ListKeys(user: nil)).keys)
      {
        lines += [Invocation.putBack] + notes
      }
    } catch { say("The key's set-up for ssh and git is not undone: \(error)") }
    try run.finish(["deleted": name], lines)
  }
}

/// A key, with one more member if it is in use.
private struct ListedKey: Encodable {
  let key: KeyInfo
  let places: KeyPlaces?

  func encode(to encoder: any Encoder) throws {
    try key.encode(to: encoder)
    try places.map { ["usedFor": $0] }?.encode(to: encoder)
  }
}

private enum KeyFormat: String, CaseIterable {
  case jwk, pem, ssh, age
  case ageIdentity = "age-identity"
}

extension KeyInfo {
  func line(usedIn places: KeyPlaces? = nil) -> String {
    let notes =
      usable
      ? (reuse > 0 ? ["reuse \(reuse) s"] : []) + (certificates ?? []).map(\.note)
      : ["invalidated by a change of fingers"]
    let columns = name.padded(to: 24) + purpose.rawValue.padded(to: 11) + policy.rawValue.padded(to: 8)
    return (columns + (notes + (places?.notes ?? [])).joined(separator: ", ")).trimmed
  }
}

extension CertificateInfo {
  fileprivate var note: String {
    let end = expires.map { Timestamp(milliseconds: Int64(clamping: $0) &* 1000) }
    let validity = end.map { ($0 < .now() ? " expired " : " until ") + $0.local } ?? ""
    return "certificate\(validity) from \(authority.prefix(15))"
  }
}

extension Invocation {
  static let namesHelp = "With --names it prints only the names, one on each line."
}
