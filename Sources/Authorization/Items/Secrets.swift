import BiodAuthCore
import BiodBase64
import BiodChallengeSigner
import BiodEnrollment
import BiodEventLoop
import BiodPosix
import BiodPresence
import BiodProtocol

/// Storing, reading and deleting secrets. What can be refused without asking the user is refused first, and
/// `Keychain` checks again once there is a `Presence`.
@Loop package struct Secrets {
  let approver: Approver
  let keychain: Keychain
  let credentials: CredentialStore
  let reads: RecentReads

  package func listSecrets(_ call: ListSecrets, for caller: Caller) async throws -> SecretPage {
    try await keychain.list(
      of: approver.owner(named: call.user, for: caller), prefix: call.prefix, after: call.after)
  }

  package func describeSecret(_ call: DescribeSecret, for caller: Caller) async throws -> SecretAnswer {
    SecretAnswer(
      secret: try await keychain.secret(named: call.name, of: approver.owner(named: call.user, for: caller))
        .info)
  }

  package func getSecret(_ call: GetSecret, for caller: Caller) async throws -> SecretValue {
    call.forProcess.map(caller.serve)
    let account = try await approver.account(named: call.user, for: caller)
    let secret = try keychain.secret(named: call.name, of: account.owner)
    let intent = Intent(
      reading: [secret], to: GetSecrets(user: nil, proof: nil, reason: nil, names: [call.name]).sentence,
      by: call.proof, reason: call.reason)
    let request = try await approver.admission.admit(caller, for: account, to: intent)
    let value = try await release([secret], for: request)[0]
    reads.note(secret, by: request)
    return SecretValue(value: value)
  }

  package func getSecrets(_ call: GetSecrets, for caller: Caller) async throws -> SecretValues {
    let account = try await approver.account(named: call.user, for: caller)
    let secrets = try secrets(named: call.names, of: account.owner)
    let intent = Intent(reading: secrets, to: call.sentence, by: call.proof, reason: call.reason)
    try intent.allow(.finger)
    try keychain.requireFitting(secrets, asVariables: call.command != nil)
    let request = try await approver.admission.admit(caller, for: account, to: intent)
    return SecretValues(values: try await release(secrets, for: request, running: call.command))
  }

  package func setSecret(_ call: SetSecret, for caller: Caller) async throws -> Nothing {
    let value = try bytes(in: call.value)
    let account = try await approver.account(named: call.user, for: caller)
    guard value.count <= ItemLimits.secret else {
      throw Refusal(.invalidInput, "A secret may be \(ItemLimits.secret >> 20) MiB at most.")
    }
    try call.reuse.map(requireValid(reuse:))
    try credentials.requireFinger(of: account.owner, for: call.policy)
    var presence: Presence?
    if let request = try await request(
      to: Phrase("{who} wants to replace the secret \(call.name)"), secret: call.name, of: account,
      by: call.proof, for: caller)
    {
      if try isStoringBack(value, call, request) { return Nothing() }
      presence = try await approver.presence(for: request)
    }
    try keychain.set(
      value, named: call.name, policy: call.policy, reuse: call.reuse, for: account.owner, given: presence,
      detail: caller.describe())
    return Nothing()
  }

  /// Only a longer window asks the user. A window that is open is no answer to that.
  package func setSecretReuse(_ call: SetSecretReuse, for caller: Caller) async throws -> Nothing {
    try requireValid(reuse: call.reuse)
    let account = try await approver.account(named: call.user, for: caller)
    let longer = try secrets(named: call.names, of: account.owner).filter {
      call.reuse > $0.reuse && !$0.protection.isOpen
    }
    var presence: Presence?
    if !longer.isEmpty {
      let (names, time) = (longer.map(\.name), call.reuse.asDuration)
      let list = names.joined(separator: ", ")
      let sentence =
        names.count > 3
        ? Phrase(
          names.count, one: "{who} wants to let one approval of {n} secret last \(time)",
          other: "{who} wants to let one approval of {n} secrets last \(time)")
        : Phrase(
          names.count, one: "{who} wants to let one approval of the secret \(list) last \(time)",
          other: "{who} wants to let one approval of the secrets \(list) last \(time)")
      let intent = Intent(
        sentence: sentence,
        proof: call.proof ?? .finger,
        item: .secrets(names), allow: longer.allowUse)
      presence = try await approver.presence(of: account, for: caller, to: intent)
    }
    try keychain.setReuse(
      call.reuse, of: call.names, of: account.owner, given: presence, detail: caller.describe())
    return Nothing()
  }

  package func deleteSecret(_ call: DeleteSecret, for caller: Caller) async throws -> Nothing {
    let firstLine = try call.firstLine.map(bytes)
    let account = try await approver.account(named: call.user, for: caller)
    var presence: Presence?
    if let request = try await request(
      to: Phrase("{who} wants to delete the secret \(call.name)"), secret: call.name, of: account,
      by: call.proof, for: caller)
    {
      presence = try await approver.presence(for: request)
    }
    try keychain.delete(
      call.name, firstLine: firstLine, of: account.owner, given: presence, detail: caller.describe())
    return Nothing()
  }

  private func secrets(named names: [String], of owner: Owner) throws -> [StoredSecret] {
    guard (1...ItemLimits.secretsAtOnce).contains(names.count), Set(names.map(Name.init)).count == names.count
    else {
      throw Refusal(.invalidInput, "Name 1 to \(ItemLimits.secretsAtOnce) secrets, each of them once.")
    }
    return try names.map { try keychain.secret(named: $0, of: owner) }
  }

  /// In base64.
  private func release(_ secrets: [StoredSecret], for request: Request, running command: String? = nil)
    async throws -> [String]
  {
    let presence: Presence? =
      secrets.allSatisfy(\.protection.isOpen) ? nil : try await approver.presence(for: request)
    let detail: AuditDetail =
      if let command {
        "\(request.detail), command \(String(command.prefix(100)).printable, as: .command)"
      } else { request.detail }
    return try keychain.values(of: secrets, of: request.owner, given: presence, detail: detail)
      .map(Base64.standard.encode)
  }

  /// Nil if the secret is open, or not there.
  private func request(
    to sentence: Phrase, secret name: String, of account: Account, by proof: Proof?, for caller: Caller
  ) async throws -> Request? {
    guard let protection = try keychain.protection(of: name, of: account.owner), !protection.isOpen else {
      return nil
    }
    let intent = Intent(
      sentence: sentence, proof: proof ?? .finger, item: .secret(name),
      allow: protection.allowChange)
    return try await approver.admission.admit(caller, for: account, to: intent)
  }

  /// git stores a password each time that it has worked. That changes nothing, so nobody need be asked.
  private func isStoringBack(_ value: [UInt8], _ call: SetSecret, _ request: Request) throws -> Bool {
    guard let old = try? keychain.secret(named: call.name, of: request.owner), old.info.usable,
      [nil, old.policy].contains(call.policy), [nil, old.reuse].contains(call.reuse)
    else { return false }
    return try reads.confirm(old, for: request) { try keychain.holds(value, in: old) }
  }

  private func bytes(in base64: String) throws -> [UInt8] {
    guard let bytes = Base64.standard.decode(base64) else {
      throw Refusal(.invalidInput, "The value must be base64.")
    }
    return bytes
  }
}

extension Intent {
  /// A window answers only if each that is not open has one.
  fileprivate init(reading secrets: [StoredSecret], to sentence: Phrase, by proof: Proof?, reason: String?) {
    self.init(
      sentence: sentence, proof: proof ?? .finger, reason: reason, item: .secrets(secrets.map(\.name)),
      allow: secrets.allowUse,
      reuse: secrets.filter { !$0.protection.isOpen }.map { (Array("secret ".utf8) + $0.version, $0.reuse) })
  }
}

extension [StoredSecret] {
  /// They take what the strictest of them takes.
  fileprivate func allowUse(by method: AuthMethod) throws {
    for secret in self { try secret.protection.allowUse(by: method) }
  }
}
