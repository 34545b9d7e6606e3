import BiodKit
import BiodPosix

/// Points the user's ssh and git at biod's keys, and back. `SSH_AUTH_SOCK` is left alone, and with it their other
/// agent. Every call blocks. Those that change something return notes for the user.
package struct KeyUses: Sendable {
  private let folder: SetupFolder
  private let socket: String

  /// `runtime` is the daemon's runtime folder.
  package init(runtime: String) throws { (folder, socket) = (try SetupFolder(), runtime + "/ssh-agent.sock") }

  /// What ssh needs on its command line to read the set-up. Nil unless `HOME` is not the account's home folder.
  package var sshOption: String? {
    let ssh = SSHClient(home: folder.home)
    return ssh.findsConfig ? nil : "-F " + ssh.config.path.quoted
  }

  /// By the keys' `ssh` lines. A key that is used nowhere is left out.
  package func places(of keys: [KeyInfo]) throws -> [String: KeyPlaces] {
    guard folder.exists else { return [:] }
    let (rules, signing) = (
      try SSHSetup(in: folder).rules, try GitSetup(in: folder, socket: socket).inEffect()
    )
    var found: [String: KeyPlaces] = [:]
    for info in keys {
      guard let key = UsedKey(info) else { continue }
      let repositories = signing.filter { $0.key == key }.map(\.repository)
      let places = KeyPlaces(
        hosts: rules.hosts(using: key.id), git: repositories.contains(nil),
        repositories: repositories.compactMap { $0 })
      if !places.notes.isEmpty { found[info.ssh] = places }
    }
    return found
  }

  /// What having every repository sign with this key would replace or break. Nil if nothing.
  package func harmOfSigningEverywhere(with info: KeyInfo) throws -> String? {
    guard try !GitSetup(in: folder, socket: socket).inEffect().contains(where: { $0.repository == nil })
    else { return nil }
    let harms = try OtherSigning(home: folder.home, besides: UsedKey(info)).harms()
    return harms.isEmpty ? nil : (["You sign commits another way already."] + harms).joined(separator: " ")
  }

  /// Refuses a key that ssh and git cannot use, with a command that makes one. `keys` are all of the user's.
  package static func requireSuitable(_ key: KeyInfo, among keys: [KeyInfo]) throws {
    guard key.purpose != .ssh || !key.usable else { return }
    let isPlain = key.name.utf8.count < 60 && key.name.isPlain() && !key.name.hasPrefix("-")
    let stem = isPlain ? key.name + "-ssh" : "ssh"
    let free = ([stem] + (2...keys.count + 2).map { stem + String($0) }).first { name in
      !keys.contains { $0.name == name }
    }
    let cause = key.usable ? "was not made for ssh or git" : "was invalidated by a change of fingers"
    throw Refusal(
      key.usable ? .unsuitable : .invalidated,
      "The key \(key.name) \(cause). Make another to use: biodctl key create \(free ?? stem) --for ssh")
  }

  /// Sets up all that is asked for, and checks it with ssh and git. After a failure, all is as it was.
  package func use(_ info: KeyInfo, among keys: [KeyInfo], for hosts: HostPatterns?, git wish: GitWish?)
    throws
    -> [String]
  {
    guard socket.hasPrefix("/"), socket.isPlain(orAmong: "/") else {
      throw Refusal(
        .invalidInput, "For this, BIOD_RUNTIME_DIR must be a full path of letters, digits, and ._-")
    }
    guard let key = UsedKey(info) else { throw Refusal(.unsuitable, "The key \(info.name) is not for ssh.") }
    return try changing(key) { ssh, git in
      let before = ssh
      do {
        try folder.write(key)
        let others = keys.filter(\.usable).compactMap(UsedKey.init).filter { $0 != key }
        let notes = try hosts.map { try ssh.use(key, at: socket, for: $0, andNoneOf: others) } ?? []
        return try notes + (wish.map { try git.use(key, as: $0) } ?? [])
      } catch {
        if hosts != nil { try ssh.goBack(to: before) }
        throw error
      }
    }
  }

  /// Puts back what `use` changed. Nil if the key was not in use.
  package func unuse(_ info: KeyInfo) throws -> [String]? { try UsedKey(info).flatMap(unuse) }

  /// The same for a key that was deleted, unless it is still among `keys`: an invalidated key can be imported again.
  package func unuse(deleted info: KeyInfo, leaving keys: [KeyInfo]) throws -> [String]? {
    keys.contains { UsedKey($0) == UsedKey(info) } ? nil : try unuse(info)
  }

  /// The same for keys that had this name, and that are not among the daemon's `keys`.
  package func unuse(goneKeysNamed name: String, among keys: [KeyInfo]) throws -> [String]? {
    guard folder.exists else { return nil }
    let held = keys.compactMap(UsedKey.init)
    let gone = try used(by: SSHSetup(in: folder), GitSetup(in: folder, socket: socket)).filter {
      Name($0.name) == Name(name) && !held.contains($0)
    }
    let notes = try gone.compactMap(unuse)
    return notes.isEmpty ? nil : Array(notes.joined())
  }

  /// Records a key's new name, by which its set-up can be undone once the daemon no longer knows it.
  package func noteName(of info: KeyInfo) throws {
    if let key = UsedKey(info), folder.key(id: key.id) != nil { try folder.write(key) }
  }

  private func unuse(_ key: UsedKey) throws -> [String]? {
    guard folder.exists else { return nil }
    return try changing(key) { ssh, git in
      guard used(by: ssh, git).contains(key) else { return nil }
      try ssh.unuse(key)
      return try git.unuse(key)
    }
  }

  private func used(by ssh: SSHSetup, _ git: GitSetup) -> [UsedKey] {
    ssh.rules.keyIDs.compactMap(folder.key) + git.keys.map { folder.key(id: $0.id) ?? $0 }
  }

  /// One change runs at a time. The key's files go when nothing names it any longer.
  private func changing<Value>(_ key: UsedKey, _ change: (inout SSHSetup, inout GitSetup) throws -> Value)
    throws -> Value
  {
    let lock = try Files.lock(folder: folder.home)
    var (ssh, git) = (try SSHSetup(in: folder), try GitSetup(in: folder, socket: socket))
    defer {
      if !used(by: ssh, git).contains(key) { folder.removeFiles(of: key) }
      withExtendedLifetime(lock) {}
    }
    return try change(&ssh, &git)
  }
}
