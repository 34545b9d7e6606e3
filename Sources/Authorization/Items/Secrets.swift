import AuthCore
import BiodProtocol
import ChallengeSigner
import EventLoop
import FoundationEssentials

// The methods for keys and secrets.
extension VarlinkMethods {
  func createKey(_ call: CreateKey) async throws -> KeyAnswer {
    let owner = try owner(call.user)
    try authority.requireFinger(for: call.policy, of: owner)
    let key = try authority.signer.createKey(
      named: call.key, for: owner, purpose: call.purpose ?? .challenge, policy: call.policy ?? .owner,
      reuse: call.reuse ?? 0, detail: caller.describe())
    return KeyAnswer(key: key.info)
  }

  func getKey(_ call: GetKey) async throws -> KeyAnswer {
    KeyAnswer(key: try authority.signer.key(named: call.key, of: owner(call.user)).info)
  }

  func listKeys(_ call: ListKeys) async throws -> KeyList {
    KeyList(keys: try authority.signer.keys(of: owner(call.user)).map(\.info))
  }

  func deleteKey(_ call: DeleteKey) async throws -> Nothing {
    try await authority.deleteKey(
      named: call.key, for: admit(call.user), by: call.proof ?? .finger, within: limit(for: call.proof))
    return Nothing()
  }

  func sign(_ call: Sign) async throws -> Signed {
    let statement = try await authority.sign(
      Challenge(audience: call.audience, nonce: call.nonce), withKey: call.key ?? ChallengeSigner.deviceKey,
      for: admit(call.user, reason: call.reason), from: caller, by: call.proof ?? .finger,
      within: limit(for: call.proof))
    return Signed(statement: statement)
  }

  func setSecret(_ call: SetSecret) async throws -> Nothing {
    guard let value = Data(base64Encoded: call.value) else {
      throw Refusal(.invalidInput, "The value must be base64.")
    }
    try await authority.setSecret(
      Array(value), named: call.name, policy: call.policy, for: admit(call.user), by: call.proof ?? .finger,
      within: limit(for: call.proof))
    return Nothing()
  }

  func getSecret(_ call: GetSecret) async throws -> SecretValue {
    let value = try await authority.secret(
      named: call.name, for: admit(call.user, reason: call.reason), by: call.proof ?? .finger,
      within: limit(for: call.proof))
    return SecretValue(value: Data(value).base64EncodedString())
  }

  func describeSecret(_ call: DescribeSecret) async throws -> SecretAnswer {
    SecretAnswer(secret: try authority.keychain.info(call.name, of: owner(call.user)))
  }

  func listSecrets(_ call: ListSecrets) async throws -> SecretPage {
    try authority.keychain.list(of: owner(call.user), after: call.after)
  }

  func deleteSecret(_ call: DeleteSecret) async throws -> Nothing {
    try await authority.setSecret(
      nil, named: call.name, policy: nil, for: admit(call.user), by: call.proof ?? .finger,
      within: limit(for: call.proof))
    return Nothing()
  }
}
