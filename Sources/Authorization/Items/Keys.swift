import BiodAuthCore
import BiodBase64
import BiodChallengeSigner
import BiodEnrollment
import BiodEventLoop
import BiodPosix
import BiodProtocol
import BiodSSH
import BiodSodium

// Making, using and deleting keys. What can be refused without asking the user is refused first, and
// `ChallengeSigner` checks again once there is a `Presence`.
extension Authority {
  /// Long enough to open another terminal and approve it there.
  private static let sshLimit = Duration.seconds(60)

  package func createKey(_ call: CreateKey, for caller: Caller) async throws -> KeyAnswer {
    let owner = try await owner(named: call.user, for: caller)
    try requireFinger(for: call.policy, of: owner)
    let key = try signer.createKey(
      named: call.key, for: owner, purpose: call.purpose ?? .challenge, policy: call.policy ?? .owner,
      reuse: call.reuse ?? 0, detail: caller.describe())
    return KeyAnswer(key: key.info)
  }

  package func importKey(_ call: ImportKey, for caller: Caller) async throws -> KeyAnswer {
    let owner = try await owner(named: call.user, for: caller)
    try requireFinger(for: call.policy, of: owner)
    let key = try signer.createKey(
      named: call.key, for: owner, seed: Base64.standard.decode(call.seed) ?? [], purpose: .ssh,
      policy: call.policy ?? .owner, reuse: call.reuse ?? 0, detail: caller.describe())
    return KeyAnswer(key: key.info)
  }

  package func renameKey(_ call: RenameKey, for caller: Caller) async throws -> KeyAnswer {
    let owner = try await owner(named: call.user, for: caller)
    windows.close(
      for: try signer.renameKey(named: call.key, to: call.newName, of: owner, detail: caller.describe()))
    return KeyAnswer(key: try signer.key(named: call.newName, of: owner).info)
  }

  /// Only a longer reuse window asks the user. A window that is open is no answer to that.
  package func setKey(_ call: SetKey, for caller: Caller) async throws -> KeyAnswer {
    let (request, proof) = (try await admit(caller, for: call.user), call.proof ?? .finger)
    let (key, change) = (try signer.key(named: call.key, of: request.owner), try KeyChange(call))
    try signer.allow(change, to: key, by: proof.method)
    let make: @Loop (consuming Presence?) throws -> Void = { [self] in
      try signer.make(change, to: key, given: $0, detail: request.detail)
      if let reuse = call.reuse, reuse != key.reuse { windows.close(for: key) }
    }
    if let reuse = call.reuse, change.lengthensWindow(of: key) {
      let action = "let one approval of the key \(key.name) last \(reuse) seconds"
      let subject = Subject(.key(key.name), key.protection.allowUse)
      try await withPresence(for: request, to: action, by: proof, within: proof.timeLimit, about: subject) {
        try make($0)
      }
    } else {
      try make(nil)
    }
    return KeyAnswer(key: try signer.key(named: key.name, of: request.owner).info)
  }

  package func getKey(_ call: GetKey, for caller: Caller) async throws -> KeyAnswer {
    KeyAnswer(key: try await signer.key(named: call.key, of: owner(named: call.user, for: caller)).info)
  }

  package func listKeys(_ call: ListKeys, for caller: Caller) async throws -> KeyList {
    KeyList(keys: try await signer.keys(of: owner(named: call.user, for: caller)).map(\.info))
  }

  package func deleteKey(_ call: DeleteKey, for caller: Caller) async throws -> Nothing {
    let (request, name, proof) = (try await admit(caller, for: call.user), call.key, call.proof ?? .finger)
    let key = Subject(.key(name), try signer.protection(ofKey: name, of: request.owner).allowChange)
    try key.allow(proof.method)
    let meant = try? signer.key(named: name, of: request.owner)
    try await withPresence(
      for: request, to: "delete the key \(name)", by: proof, within: proof.timeLimit, about: key
    ) { [self] in
      try signer.deleteKey(named: name, meaning: meant, given: $0, detail: request.detail)
      windows.close(of: request.owner)
    }
    return Nothing()
  }

  /// Signs someone else's challenge, which they verify.
  package func sign(_ call: Sign, for caller: Caller) async throws -> Signed {
    let request = try await admit(caller, for: call.user, reason: call.reason)
    let challenge = Challenge(audience: call.audience, nonce: call.nonce)
    let (name, proof) = (call.key ?? ChallengeSigner.deviceKey, call.proof ?? .finger)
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
      return try await release(
        stored, for: request, from: caller, to: action, by: proof, within: proof.timeLimit)
    }
    let statement = try key.statement(answering: challenge, at: clock())
    try store.audit.record(
      .signed, user: request.owner.name, device: name,
      detail: "\(how), audience \(audience), \(request.detail)")
    return Signed(statement: statement)
  }

  /// Signs for the ssh agent, with the caller's own key.
  package func sign(ssh data: [UInt8], with publicKey: [UInt8], from caller: Caller, reason: String)
    async throws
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

  /// The caller's own keys for the ssh agent, each followed by its certificate.
  package func sshIdentities(of caller: Caller) async throws -> [(name: String, blob: [UInt8])] {
    try await sshKeys(of: owner(named: nil, for: caller)).flatMap { key in
      [key.publicKey.sshBlob, key.certificate?.blob].compactMap { $0.map { (key.name, $0) } }
    }
  }

  /// The public key that `blob` is, or is the caller's certificate for.
  package func sshPublicKey(in blob: [UInt8], of caller: Caller) async throws -> [UInt8]? {
    if let key = PublicKey(sshBlob: blob) { return key.bytes }
    return try await sshKeys(of: owner(named: nil, for: caller)).first { $0.certificate?.blob == blob }?
      .publicKey
      .bytes
  }

  /// With no finger, nothing could release such an item, and the first finger would invalidate it.
  func requireFinger(for policy: Policy?, of owner: Owner) throws {
    guard try policy != .finger || !credentials.of(owner).fingers.isEmpty else {
      throw Refusal(.notEnrolled, "The finger policy needs a finger. Run biodctl enroll first.")
    }
  }

  private func sshKeys(of owner: Owner) throws -> [StoredKey] {
    try signer.keys(of: owner).filter { $0.purpose == .ssh && $0.isUsable }
  }

  /// The key from the caller's reuse window, or else from `release`.
  private func reusing(
    _ publicKey: [UInt8]?, for caller: Caller, else release: @Loop () async throws -> KeyUse
  ) async throws -> KeyUse {
    if let publicKey, !windows.isEmpty {
      await seat.findSession(of: caller)
      if let use = windows.use(publicKey, for: caller) { return use }
    }
    return try await release()
  }

  /// Asks the user. A window that opens for the caller meanwhile answers too.
  private func release(
    _ stored: StoredKey, for request: Request, from caller: Caller, to action: String, by proof: Proof,
    within limit: Duration
  ) async throws -> KeyUse {
    try stored.protection.allowUse(by: proof.method)
    if stored.reuse > 0 { await seat.findSession(of: caller) }
    let answer = Promise<KeyUse>()
    let stopWaiting = proof.isFinger ? windows.serve(answer, with: stored, for: caller) : {}
    defer { stopWaiting() }
    if answer.isSettled { return try await answer.value() }
    let subject = Subject(.key(stored.name), stored.protection.allowUse)
    return try await withPresence(
      for: request, to: action, by: proof, within: limit, about: subject, result: answer
    ) { [self] in
      let key = try signer.release(stored, given: $0)
      stopWaiting()
      windows.open(for: key, caller: caller)
      return (key, key.method.rawValue)
    }
  }
}
