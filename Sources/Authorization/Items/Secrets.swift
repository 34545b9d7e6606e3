import BiodBase64
import BiodChallengeSigner
import BiodEnrollment
import BiodEventLoop
import BiodPresence
import BiodProtocol

/// Storing, reading and deleting secrets. What can be refused without asking the user is refused first, and
/// `Keychain` checks again once there is a `Presence`.
@Loop package struct Secrets {
  let approver: Approver
  let keychain: Keychain
  let credentials: CredentialStore

  package func listSecrets(_ call: ListSecrets, for caller: Caller) async throws -> SecretPage {
    try await keychain.list(of: approver.owner(named: call.user, for: caller), after: call.after)
  }

  package func describeSecret(_ call: DescribeSecret, for caller: Caller) async throws -> SecretAnswer {
    SecretAnswer(
      secret: try await keychain.info(call.name, of: approver.owner(named: call.user, for: caller)))
  }

  package func getSecret(_ call: GetSecret, for caller: Caller) async throws -> SecretValue {
    let (account, name) = (try await approver.account(named: call.user, for: caller), call.name)
    let protection = Protection(of: try keychain.info(name, of: account.owner))
    let intent = Intent(
      action: "read the secret \(name)", proof: call.proof ?? .finger, reason: call.reason,
      item: .secret(name),
      allow: protection.allowUse)
    let request = try await approver.admission.admit(caller, for: account, to: intent)
    let presence: Presence? = protection.isOpen ? nil : try await approver.presence(for: request)
    let value = try keychain.value(of: name, of: account.owner, given: presence, detail: request.detail)
    return SecretValue(value: Base64.standard.encode(value))
  }

  package func setSecret(_ call: SetSecret, for caller: Caller) async throws -> Nothing {
    guard let value = Base64.standard.decode(call.value) else {
      throw Refusal(.invalidInput, "The value must be base64.")
    }
    let account = try await approver.account(named: call.user, for: caller)
    guard value.count <= ItemLimits.secret else {
      throw Refusal(.invalidInput, "A secret may be \(ItemLimits.secret >> 20) MiB at most.")
    }
    try credentials.requireFinger(of: account.owner, for: call.policy)
    let presence = try await presence(
      to: "replace", secret: call.name, of: account, by: call.proof, for: caller)
    try keychain.set(
      value, named: call.name, policy: call.policy, for: account.owner, given: presence,
      detail: caller.describe())
    return Nothing()
  }

  package func deleteSecret(_ call: DeleteSecret, for caller: Caller) async throws -> Nothing {
    let account = try await approver.account(named: call.user, for: caller)
    let presence = try await presence(
      to: "delete", secret: call.name, of: account, by: call.proof, for: caller)
    try keychain.delete(call.name, of: account.owner, given: presence, detail: caller.describe())
    return Nothing()
  }

  /// Nil if the secret is open, or not there.
  private func presence(
    to verb: String, secret name: String, of account: Account, by proof: Proof?, for caller: Caller
  ) async throws -> Presence? {
    guard let protection = try keychain.protection(of: name, of: account.owner), !protection.isOpen else {
      return nil
    }
    let intent = Intent(
      action: "\(verb) the secret \(name)", proof: proof ?? .finger, item: .secret(name),
      allow: protection.allowChange)
    return try await approver.presence(of: account, for: caller, to: intent)
  }
}
