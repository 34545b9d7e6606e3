import BiodAuthCore
import BiodChallengeSigner
import BiodEnrollment
import BiodEventLoop
import BiodPosix
import BiodPresence
import BiodProtocol

/// Making, using and deleting keys. What can be refused without asking the user is refused first, and
/// `ChallengeSigner` checks again once there is a `Presence`.
@Loop package struct Keys {
  let approver: Approver
  let signer: ChallengeSigner
  let credentials: CredentialStore
  let audit: AuditLog
  let clock: () -> Timestamp
  /// Checking a key takes a thread, and no approval.
  let checking = Gate()

  package func createKey(_ call: CreateKey, for caller: Caller) async throws -> KeyAnswer {
    let owner = try await approver.owner(named: call.user, for: caller)
    try credentials.requireFinger(of: owner, for: call.policy)
    let key = try signer.createKey(
      named: call.key, for: owner, purpose: call.purpose ?? .challenge, policy: call.policy ?? .owner,
      reuse: call.reuse ?? 0, detail: caller.describe())
    return KeyAnswer(key: key.info)
  }

  package func importKey(_ call: ImportKey, for caller: Caller) async throws -> KeyAnswer {
    let owner = try await approver.owner(named: call.user, for: caller)
    try credentials.requireFinger(of: owner, for: call.policy)
    let half = try await checking.pass { try await onOwnThread { try PrivateHalf(importing: call) } }
    let key = try signer.createKey(
      named: call.key, for: owner, imported: half, purpose: call.purpose ?? .ssh,
      policy: call.policy ?? .owner, reuse: call.reuse ?? 0, detail: caller.describe())
    return KeyAnswer(key: key.info)
  }

  package func renameKey(_ call: RenameKey, for caller: Caller) async throws -> KeyAnswer {
    let owner = try await approver.owner(named: call.user, for: caller)
    try signer.renameKey(named: call.key, to: call.newName, of: owner, detail: caller.describe())
    return KeyAnswer(key: try signer.key(named: call.newName, of: owner).info)
  }

  /// Only a longer reuse window asks the user. A window that is open is no answer to that.
  package func setKey(_ call: SetKey, for caller: Caller) async throws -> KeyAnswer {
    let (account, proof) = (try await approver.account(named: call.user, for: caller), call.proof ?? .finger)
    let (key, change) = (try signer.key(named: call.key, of: account.owner), try KeyChange(call))
    try signer.allowChange(change, to: key, by: proof.method)
    var presence: Presence?
    if let reuse = call.reuse, change.lengthensWindow(of: key) {
      let intent = Intent(
        sentence: Phrase("{who} wants to let one approval of the key \(key.name) last \(reuse.asDuration)"),
        proof: proof,
        item: .key(key.name),
        allow: key.protection.allowUse)
      presence = try await approver.presence(of: account, for: caller, to: intent)
    }
    try signer.applyChange(change, to: key, given: presence, detail: caller.describe())
    return KeyAnswer(key: try signer.key(named: key.name, of: account.owner).info)
  }

  package func getKey(_ call: GetKey, for caller: Caller) async throws -> KeyAnswer {
    KeyAnswer(
      key: try await signer.key(named: call.key, of: approver.owner(named: call.user, for: caller)).info)
  }

  package func listKeys(_ call: ListKeys, for caller: Caller) async throws -> KeyList {
    KeyList(keys: try await signer.keys(of: approver.owner(named: call.user, for: caller)).map(\.info))
  }

  package func deleteKey(_ call: DeleteKey, for caller: Caller) async throws -> Nothing {
    let (account, name) = (try await approver.account(named: call.user, for: caller), call.key)
    let intent = Intent(
      sentence: Phrase("{who} wants to delete the key \(name)"), proof: call.proof ?? .finger,
      item: .key(name),
      allow: try signer.protection(ofKey: name, of: account.owner).allowChange)
    let meant = try? signer.key(named: name, of: account.owner)
    let presence = try await approver.presence(of: account, for: caller, to: intent)
    try signer.deleteKey(named: name, meaning: meant, given: presence, detail: caller.describe())
    return Nothing()
  }

  /// Signs someone else's challenge, which they verify.
  package func sign(_ call: Sign, for caller: Caller) async throws -> Signed {
    let account = try await approver.account(named: call.user, for: caller)
    let challenge = Challenge(audience: call.audience, nonce: call.nonce)
    let (name, proof) = (call.key ?? ChallengeSigner.deviceKey, call.proof ?? .finger)
    guard [challenge.audience, challenge.nonce].allSatisfy({ (1...1024).contains($0.utf8.count) }) else {
      throw Refusal(.invalidInput, "The audience and the nonce must each be 1 to 1024 bytes long.")
    }
    guard !challenge.audience.utf8.starts(with: Logins.ownAudiences.utf8) else {
      throw Refusal(
        .permissionDenied,
        "Audiences that start with \(Logins.ownAudiences) are the daemon's own. Name your service.")
    }
    let stored = try signer.key(named: name, of: account.owner)
    try stored.require(.challenge)
    let audience = challenge.audience.printable.prefix(100)
    let intent = Intent(
      using: stored,
      to: Phrase("{who} wants to sign in to \(Phrase(quoting: audience)) with the key \(name)"), by: proof,
      reason: call.reason)
    let request = try await approver.admission.admit(caller, for: account, to: intent)
    let presence = try await approver.presence(for: request)
    let detail: AuditDetail = "\(presence.how), audience \(String(audience), as: .item), \(request.detail)"
    let statement = try signer.release(stored, given: presence).statement(answering: challenge, at: clock())
    try audit.record(.signed, user: account.owner.name, device: name, detail: detail)
    return Signed(statement: statement)
  }
}

extension Intent {
  /// A key that is renamed, replaced or given another window has left its old window behind.
  init(using key: StoredKey, to sentence: Phrase, by proof: Proof, reason: String?) {
    self.init(
      sentence: sentence, proof: proof, reason: reason, item: .key(key.name), allow: key.protection.allowUse,
      reuse: [(Array("key ".utf8) + key.publicHalf.bytes + key.name.utf8, key.reuse)])
  }
}
