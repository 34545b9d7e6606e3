import BiodBase64
import BiodConsole
import BiodDaemonConsole
import BiodKit
import BiodPosix
import BiodSecretFormats

extension Command {
  static let secretImport = Command(
    name: "secret import",
    syntax: "FILE [--prefix TEXT] [--policy owner|finger|open] [--reuse SECONDS] [--with METHOD]",
    summary: "Store a .env file's values, and print it with references",
    details: """
      FILE is left as it is, so put the output in its place afterwards. Each value becomes the secret FOLDER/VARIABLE,
      or TEXT and VARIABLE with --prefix. If a secret of that name exists, one approval shows whether it has the same
      value; if it has not, nothing is stored. --reuse is for every secret of the file's, new or not.
      """,
    examples: ["biodctl secret import .env > .env.new && mv .env.new .env"], operands: 1...1,
    valued: ["prefix", "policy", "reuse", "with"]
  ) { run in
    let path = run.options.operands[0]
    let (policy, reuse): (Policy?, Int?) = try (run.choice("policy"), run.number("reuse"))
    try ThisProcess.keepSecrets()
    let file = try run.envFile(at: path)
    guard !file.assignments.isEmpty else {
      throw Refusal(.notFound, "\(path) sets no variable, so nothing was stored.")
    }
    let prefix = run.options["prefix"] ?? prefix(for: path)
    func name(_ assignment: EnvFile.Assignment) -> String? {
      assignment.secret == nil && !assignment.value.isEmpty ? prefix + assignment.variable : nil
    }
    var values: [String: [UInt8]] = [:]
    for assignment in file.assignments {
      guard let name = name(assignment) else { continue }
      let place = "\(path):\(assignment.line)"
      guard name.utf8.count <= ItemLimits.name else {
        throw Refusal(
          .invalidInput,
          "\(place): Its secret's name would be over \(ItemLimits.name) bytes. Give a shorter --prefix.")
      }
      guard [nil, assignment.value].contains(values.updateValue(assignment.value, forKey: name)) else {
        throw Refusal(
          .invalidInput, "\(place): \(assignment.variable) has another value further up. Keep one of them.")
      }
    }
    // A call to the daemon has 16 KiB, and run must name them all in one.
    let named = (file.assignments.compactMap(\.secret) + values.keys.sorted()).distinct
    guard named.count <= ItemLimits.secretsAtOnce, named.joined().utf8.count <= 14 << 10 else {
      throw Refusal(
        .invalidInput,
        "One approval gives \(ItemLimits.secretsAtOnce) secrets, with 14 KiB of names. Split \(path), or give a shorter --prefix."
      )
    }

    let existing = try run.secrets(startingWith: prefix)
    if let other = existing.first(where: { named.contains($0.name) && ![nil, $0.policy].contains(policy) }) {
      throw Refusal(
        .alreadyExists, "Nothing was stored, since \(other.name) exists with the policy \(other.policy).")
    }
    let taken = existing.map(\.name).filter { values[$0] != nil }
    let stored = try run.values(of: taken, running: nil)
    if case let others = taken.filter({ stored[Name($0)] != values[$0] }), !others.isEmpty {
      throw Refusal(
        .alreadyExists,
        "Nothing was stored, since these exist with other values: \(others.abridged). Delete them, or give another --prefix."
      )
    }
    let new = values.filter { stored[Name($0.key)] == nil }.sorted { $0.key < $1.key }
    for (name, value) in new {
      try run.call(
        SetSecret(
          user: run.user, proof: .unasked, name: name, policy: policy, reuse: reuse,
          value: Base64.standard.encode(value)))
    }
    if let reuse, case let old = named.filter({ name in !new.contains { $0.key == name } }), !old.isEmpty {
      try run.setReuse(reuse, of: old)
    }
    let text = file.replacingValues(with: name)
    say(
      "Stored \(new.count) new secret\(new.count == 1 ? "" : "s"). \(path) is as it was, until you replace it with this output."
    )
    try run.options.has("json")
      ? run.finish(ImportedFile(stored: new.map(\.key), file: String(decoding: text, as: UTF8.self)), [])
      : Descriptor.output.write(text)
  }

  static let secretExport = Command(
    name: "secret export", syntax: "FILE [--with METHOD]",
    summary: "Print a .env file with its secrets' values",
    details: "It undoes secret import, for one approval. FILE and the secrets stay as they are.",
    examples: ["(umask 077; biodctl secret export .env > .env.new) && mv .env.new .env"], operands: 1...1,
    valued: ["with"]
  ) { run in
    try ThisProcess.keepSecrets()
    let file = try run.envFile(at: run.options.operands[0])
    let values = try run.values(of: file.assignments.compactMap(\.secret), running: nil)
    let text = file.replacing { $0.secret.flatMap { values[Name($0)] } }
    try run.options.has("json")
      ? run.finish(["file": String(decoding: text, as: UTF8.self)], []) : Descriptor.output.write(text)
  }

  private struct ImportedFile: Encodable {
    let stored: [String]
    let file: String
  }

  /// "shop/" for shop/.env, and "shop/.env.test/" for another file there. A pipe goes by the working folder.
  private static func prefix(for path: String) -> String {
    let isFile = FileFacts(path: path)?.isRegular == true
    let folder = Files.resolved(isFile ? Files.folder(of: path) : ".")?.split(separator: "/").last ?? "env"
    let file = isFile ? path.split(separator: "/").last ?? "" : ".env"
    return ("\(folder)/" + (file == ".env" ? "" : "\(file)/")).printable.trimmed
  }
}
