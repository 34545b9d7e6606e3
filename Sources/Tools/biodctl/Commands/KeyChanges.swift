import BiodAgeKeys
import BiodBase64
import BiodConsole
import BiodDaemonConsole
import BiodKit
import BiodPosix
import FoundationEssentials

extension Command {
  static let keyImport = Command(
    name: "key import", syntax: "NAME FILE [--policy owner|finger] [--reuse SECONDS]",
    summary: "Bring in an ssh key or an age identity that you have",
    details: """
      FILE is an Ed25519, RSA or ECDSA private key, in OpenSSH's format, PEM or PKCS#8; or a file with one age
      identity. It is left as it is. If it has a passphrase, that is read as a password is. The options are those
      of key create.
      """,
    examples: [
      "biodctl key import work ~/.ssh/id_ed25519 --reuse 60",
      "biodctl key import sops ~/.config/sops/age/keys.txt",
    ], operands: 2...2,
    valued: ["policy", "reuse"]
  ) { run in
    let (name, path) = (run.options.operands[0], run.options.operands[1])
    let (policy, reuse): (Policy?, Int?) = try (
      run.choice("policy", among: [.owner, .finger]), run.number("reuse")
    )
    // Before the passphrase, so that nobody types it in vain.
    guard (try? run.call(GetKey(user: run.user, key: name))) == nil else { throw Refusal.keyExists(name) }
    try ThisProcess.keepSecrets()
    var method = ImportKey(user: run.user, key: name, policy: policy, reuse: reuse)
    let file = try readSSHFile(path)
    if let key = try AgeKey(file: file) {
      (method.purpose, method.seed) = (.age, Base64.standard.encode(key.scalar))
    } else {
      method.sshKey = try run.sshKey(in: SSHKeyFile(contents: Data(file)))
    }
    let key = try run.call(method).key
    say(
      "\(path) is as it was, and \(key.age == nil ? "signs" : "decrypts") with no touch for as long as you keep it."
    )
    try run.finish(key, [key.age ?? key.ssh])
  }

  static let keyRename = Command(
    name: "key rename", syntax: "OLD NEW", summary: "Give a key another name",
    examples: ["biodctl key rename github work"], operands: 2...2
  ) { run in
    let (old, new) = (run.options.operands[0], run.options.operands[1])
    let key = try run.call(RenameKey(user: run.user, key: old, newName: new)).key
    try? run.keyUses().noteName(of: key)
    try run.finish(key, ["The key \(old) is now called \(new)."])
  }

  static let keySet = Command(
    name: "key set", syntax: "NAME [--reuse SECONDS] [--certificate FILE] [--no-certificate] [--with METHOD]",
    summary: "Change a key's reuse window or its certificates",
    details: """
      A longer window takes what using the key takes. FILE is OpenSSH's certificate for the key, and replaces
      an earlier one from the same authority. The agent offers each beside the key. --no-certificate removes
      them all.
      """,
    examples: ["biodctl key set work --reuse 120", "biodctl key set work --certificate work-cert.pub"],
    operands: 1...1, flags: ["no-certificate"], valued: ["reuse", "certificate", "with"]
  ) { run in
    let (reuse, path) = (try run.number("reuse"), run.options["certificate"])
    let removes = run.options.has("no-certificate")
    guard path == nil ? reuse != nil || removes : !removes else {
      throw Refusal(.invalidInput, "Give --reuse SECONDS, or one of --certificate FILE and --no-certificate.")
    }
    let certificate = try removes ? "" : path.map { try checkedCertificate(readSSHFile($0)) }
    let old = try run.call(GetKey(user: run.user, key: run.options.operands[0])).key
    let key = try run.withProof(
      to: "let one approval of the key \(old.name) last longer",
      for: reuse ?? 0 > old.reuse ? old.policy : .open
    ) {
      try run.call(SetKey(user: run.user, proof: $0, key: old.name, reuse: reuse, certificate: certificate))
    }.key
    try run.finish(key, [key.line()])
  }
}

extension Invocation {
  fileprivate func sshKey(in file: SSHKeyFile) throws -> String {
    try withThreeTries(after: .wrongPassword) {
      try file.sshKey(passphrase: file.needsPassphrase ? requireSecret("The key's passphrase") : nil)
    }
  }
}
