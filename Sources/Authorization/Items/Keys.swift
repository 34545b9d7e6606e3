import AuthCore
import BiodProtocol
import ChallengeSigner
import Enrollment
import EventLoop

// Using and changing keys and secrets. What can be refused without asking the user is refused first, and
// `ChallengeSigner` and `Keychain` check again once there is a `Presence`.
extension Authority {
  /// Long enough to open another terminal and approve it there.
  private static let sshLimit = Duration.seconds(60)

  /// Signs someone else's challenge, which they verify.
  func sign(
    _ challenge: Challenge, withKey name: String, for request: Request, from caller: Caller, by proof: Proof,
    within limit: Duration
  ) async throws -> String {
    guard [challenge.audience, challenge.nonce].allSatisfy({ (1...1024).contains($0.utf8.count) }) else {
      throw Refusal(.invalidInput, "The audience and the nonce must each be 1 to 1024 bytes long.")
    }
    guard !challenge.audience.utf8.starts(with: Self.ownAudiences.utf8) else {
      throw Refusal(
        .permissionDenied,
        "Audiences that start with \(Self.ownAudiences) are the daemon's own. Name your service.")
    }
    let stored = try signer.key(named: name, of: request.owner)
    try stored.require(.challenge)
    let audience = challenge.audience.printable.prefix(100)
    let (key, how) = try await reusing(proof.isFinger ? stored.publicKey.bytes : nil, for: caller) {
      let action = "sign in to \(audience) with the key \(name)"
      return try await release(stored, for: request, from: caller, to: action, by: proof, within: limit)
    }
    let statement = try key.statement(answering: challenge, at: clock())
    try store.audit.record(
      .signed, user: request.owner.name, device: name,
      detail: "\(how), audience \(audience), \(request.detail)")
    return statement
  }

  /// Signs for the ssh agent, with the caller's own key.
  func sign(ssh data: [UInt8], with publicKey: [UInt8], from caller: Caller, reason: String) async throws
    -> [UInt8]
  {
    let (key, how) = try await reusing(publicKey, for: caller) {
      let request = try await admit(caller, for: nil, reason: reason)
      guard let stored = try sshKeys(of: request.owner).first(where: { $0.publicKey.bytes == publicKey })
      else {
        throw Refusal(.notFound, "There is no such key.")
      }
      let action =
        "use the ssh key \(stored.name)" + (caller.isForwarded ? ", forwarded from another machine" : "")
      return try await release(
        stored, for: request, from: caller, to: action, by: .finger, within: Self.sshLimit)
    }
    let signature = try key.sshSignature(of: data)
    let detail = "\(how), \(caller.describe(reason: reason))"
    try store.audit.record(.sshSigned, user: key.stored.owner.name, device: key.stored.name, detail: detail)
    return signature
  }

  func sshKeys(of owner: Owner) throws -> [StoredKey] {
    try signer.keys(of: owner).filter { $0.purpose == .ssh && $0.isUsable }
  }

  func deleteKey(named name: String, for request: Request, by proof: Proof, within limit: Duration)
    async throws
  {
    try signer.protection(ofKey: name, of: request.owner).allowChange(by: proof.method)
    try await withPresence(for: request, to: "delete the key \(name)", by: proof, within: limit) { [self] in
      try signer.deleteKey(named: name, given: $0, detail: request.detail)
      windows.close(of: request.owner)
    }
  }

  func secret(named name: String, for request: Request, by proof: Proof, within limit: Duration) async throws
    -> [UInt8]
  {
    let protection = Protection(of: try keychain.info(name, of: request.owner))
    try protection.allowUse(by: proof.method)
    return try await ask(
      unless: protection.isOpen, request, to: "read the secret \(name)", by: proof, within: limit
    ) { [self] in
      try keychain.value(of: name, of: request.owner, given: $0, detail: request.detail)
    }
  }

  /// A nil `value` deletes the secret.
  func setSecret(
    _ value: [UInt8]?, named name: String, policy: Policy?, for request: Request, by proof: Proof,
    within limit: Duration
  ) async throws {
    let owner = request.owner
    guard (value?.count ?? 0) <= ItemLimits.secret else {
      throw Refusal(.invalidInput, "A secret may be \(ItemLimits.secret >> 20) MiB at most.")
    }
    try requireFinger(for: policy, of: owner)
    let protection = try keychain.protection(of: name, of: owner)
    try protection?.allowChange(by: proof.method)
    let action = "\(value == nil ? "delete" : "overwrite") the secret \(name)"
    try await ask(unless: protection?.isOpen ?? true, request, to: action, by: proof, within: limit) {
      [self] in
      guard let value else { return try keychain.delete(name, of: owner, given: $0, detail: request.detail) }
      try keychain.set(value, named: name, policy: policy, for: owner, given: $0, detail: request.detail)
    }
  }

  /// With no finger, nothing could release such an item, and the first finger would invalidate it.
  func requireFinger(for policy: Policy?, of owner: Owner) throws {
    guard try policy != .finger || !credentials.of(owner).fingers.isEmpty else {
      throw Refusal(.notEnrolled, "The finger policy needs a finger. Run biodctl enroll first.")
    }
  }

  private func ask<Value: Sendable>(
    unless isOpen: Bool, _ request: Request, to action: String, by proof: Proof, within limit: Duration,
    _ use: @escaping @Loop (consuming Presence?) throws -> Value
  ) async throws -> Value {
    try await isOpen
      ? use(nil) : withPresence(for: request, to: action, by: proof, within: limit) { try use($0) }
  }

  /// The key from the caller's reuse window, or else from `release`; and which, for the audit log.
  private func reusing(
    _ publicKey: [UInt8]?, for caller: Caller, else release: @Loop () async throws -> ReleasedKey
  ) async throws -> (key: ReleasedKey, how: String) {
    if let publicKey, !windows.isEmpty {
      await seat.findSession(of: caller)
      if let key = windows.use(publicKey, for: caller) { return (key, key.method.rawValue + " reused") }
    }
    let key = try await release()
    return (key, key.method.rawValue)
  }

  private func release(
    _ stored: StoredKey, for request: Request, from caller: Caller, to action: String, by proof: Proof,
    within limit: Duration
  ) async throws -> ReleasedKey {
    try stored.protection.allowUse(by: proof.method)
    if stored.reuse > 0 { await seat.findSession(of: caller) }
    // The agent protocol has no way to ask for a passcode.
    let approvable = caller.door == .ssh && stored.policy == .owner
    return try await withPresence(for: request, to: action, by: proof, within: limit, approvable: approvable)
    { [self] in
      let key = try signer.release(stored, given: $0)
      windows.open(for: key, caller: caller)
      return key
    }
  }
}

extension Proof {
  fileprivate var method: AuthMethod { password != nil ? .password : passcode != nil ? .passcode : .finger }
}
