import BiodBase64
import BiodChallengeSigner
import BiodEnrollment
import BiodEventLoop
import BiodProtocol

// Storing, reading and deleting secrets. What can be refused without asking the user is refused first, and
// `Keychain` checks again once there is a `Presence`.
extension Authority {
  package func listSecrets(_ call: ListSecrets, for caller: Caller) async throws -> SecretPage {
    try await keychain.list(of: owner(named: call.user, for: caller), after: call.after)
  }

  package func describeSecret(_ call: DescribeSecret, for caller: Caller) async throws -> SecretAnswer {
    SecretAnswer(secret: try await keychain.info(call.name, of: owner(named: call.user, for: caller)))
  }

  package func getSecret(_ call: GetSecret, for caller: Caller) async throws -> SecretValue {
    let request = try await admit(caller, for: call.user, reason: call.reason)
    let (name, proof) = (call.name, call.proof ?? .finger)
    let protection = Protection(of: try keychain.info(name, of: request.owner))
    try protection.allowUse(by: proof.method)
    let secret = protection.isOpen ? nil : Subject(.secret(name), protection.allowUse)
    let value = try await ask(about: secret, request, to: "read the secret \(name)", by: proof) {
      [self] in try keychain.value(of: name, of: request.owner, given: $0, detail: request.detail)
    }
    return SecretValue(value: Base64.standard.encode(value))
  }

  package func setSecret(_ call: SetSecret, for caller: Caller) async throws -> Nothing {
    guard let value = Base64.standard.decode(call.value) else {
      throw Refusal(.invalidInput, "The value must be base64.")
    }
    let request = try await admit(caller, for: call.user)
    guard value.count <= ItemLimits.secret else {
      throw Refusal(.invalidInput, "A secret may be \(ItemLimits.secret >> 20) MiB at most.")
    }
    try requireFinger(for: call.policy, of: request.owner)
    try await change(secret: call.name, "overwrite", for: request, by: call.proof ?? .finger) { [self] in
      try keychain.set(
        value, named: call.name, policy: call.policy, for: request.owner, given: $0, detail: request.detail)
    }
    return Nothing()
  }

  package func deleteSecret(_ call: DeleteSecret, for caller: Caller) async throws -> Nothing {
    let request = try await admit(caller, for: call.user)
    try await change(secret: call.name, "delete", for: request, by: call.proof ?? .finger) { [self] in
      try keychain.delete(call.name, of: request.owner, given: $0, detail: request.detail)
    }
    return Nothing()
  }

  private func change(
    secret name: String, _ verb: String, for request: Request, by proof: Proof,
    _ body: @escaping @Loop (consuming Presence?) throws -> Void
  ) async throws {
    let protection = try keychain.protection(of: name, of: request.owner)
    try protection?.allowChange(by: proof.method)
    let secret = protection.flatMap { $0.isOpen ? nil : Subject(.secret(name), $0.allowChange) }
    try await ask(about: secret, request, to: "\(verb) the secret \(name)", by: proof, body)
  }

  /// With no `secret` to guard, it asks nothing.
  private func ask<Value: Sendable>(
    about secret: Subject?, _ request: Request, to action: String, by proof: Proof,
    _ use: @escaping @Loop (consuming Presence?) throws -> Value
  ) async throws -> Value {
    guard let secret else { return try use(nil) }
    return try await withPresence(for: request, to: action, by: proof, within: proof.timeLimit, about: secret)
    {
      try use($0)
    }
  }
}
