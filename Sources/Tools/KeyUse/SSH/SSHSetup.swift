import BiodKit
import BiodPosix

/// Has ssh log in to some hosts with biod's keys: rules in a file of their own, and one line that includes it.
struct SSHSetup {
  private static let include = "Include ~/.ssh/biod/config"

  private let folder: SetupFolder
  private let ssh: SSHClient
  private(set) var rules: HostRules
  private var hasAddedInclude = false

  init(in folder: SetupFolder) throws {
    (self.folder, ssh) = (folder, SSHClient(home: folder.home))
    rules = try folder.text("config").map(HostRules.init) ?? HostRules()
  }

  mutating func use(_ key: UsedKey, at socket: String, for hosts: HostPatterns, andNoneOf others: [UsedKey])
    throws -> [String]
  {
    rules.add(HostRules.Rule(hosts: hosts, keyID: key.id, socket: socket))
    try save()
    if try firstMissed(of: hosts, by: key, at: socket) != nil {
      try addInclude()
      if let host = try firstMissed(of: hosts, by: key, at: socket) {
        throw Refusal(
          .unsuitable,
          "Nothing was changed, since ssh would not use the key for \(host). "
            + "Look for an IdentityAgent or IdentitiesOnly of your own in \(folder["config"]).")
      }
    }
    for host in hosts.samples where !others.isEmpty { try requireNone(of: others, for: host) }
    let aliases = try ssh.aliases(of: hosts).filter { rules.keyID(for: $0) != key.id }
    return aliases.isEmpty
      ? [] : ["These aliases keep their own keys, unless you name them too: " + aliases.abridged]
  }

  mutating func unuse(_ key: UsedKey) throws {
    guard rules.keyIDs.contains(key.id) else { return }
    rules.remove(keyID: key.id)
    if rules.isEmpty, rules.ownsInclude { try ssh.config.remove(Self.include) }
    try save()
  }

  mutating func goBack(to earlier: SSHSetup) throws {
    if hasAddedInclude { try ssh.config.remove(Self.include) }
    self = earlier
    try save()
  }

  private func save() throws {
    guard !rules.isEmpty else { return folder.remove(["config", "has-key"]) }
    let text = try rules.text(in: folder)
    try folder.write(String(decoding: PackageResources.has_key_sh, as: UTF8.self), to: "has-key")
    try folder.write(text, to: "config")
  }

  /// It goes at the top, since ssh takes the first value that it finds for a setting.
  private mutating func addInclude() throws {
    guard ssh.config.isWritable else {
      throw Refusal(
        .permissionDenied,
        "\(ssh.config.path) is read-only. Add this line at its top, and then try again: \(Self.include)")
    }
    rules.ownsInclude = true
    try save()
    try ssh.config.addAtTop(Self.include)
    hasAddedInclude = true
  }

  private func firstMissed(of hosts: HostPatterns, by key: UsedKey, at socket: String) throws -> String? {
    try hosts.samples.first { host in
      let settings = try ssh.settings(for: host)
      return settings.values(of: "identityagent") != [socket]
        || settings.values(of: "identitiesonly") != ["yes"]
        || !settings.values(of: "identityfile").contains(folder[key.id + ".pub"])
    }
  }

  /// The user's own settings may name the file of a key that they have imported. ssh cannot be told to leave a file
  /// out, and offers such keys in the agent's order.
  private func requireNone(of others: [UsedKey], for host: String) throws {
    let settings = try ssh.settings(for: host)
    for file in settings.values(of: "identityfile") + settings.values(of: "certificatefile") {
      let fingerprint = try ssh.fingerprint(ofFile: file)
      guard let other = others.first(where: { $0.fingerprint == fingerprint }) else { continue }
      throw Refusal(
        .unsuitable,
        "ssh could log in to \(host) with the key \(other.name) instead, since your settings name \(file) for it. "
          + "Add !\(host) to the Host line above that setting, and then try again.")
    }
  }
}
