import BiodBase64
import BiodEventLoop
import BiodProtocol

@testable import BiodAuthorization

// A user's calls about their keys and secrets.
extension TestUser {
  @discardableResult
  func createKey(_ name: String, for purpose: KeyPurpose? = nil, policy: Policy? = nil, reuse: Int? = nil)
    async throws -> KeyInfo
  {
    let call = CreateKey(user: nil, key: name, purpose: purpose, policy: policy, reuse: reuse)
    return try await authority.keys.createKey(call, for: caller).key
  }

  func keys() async throws -> [KeyInfo] {
    try await authority.keys.listKeys(ListKeys(user: nil), for: caller).keys
  }

  func setSecret(
    _ name: String, to text: String = "hunter2", policy: Policy? = nil, reuse: Int? = nil,
    by proof: Proof? = nil
  )
    async throws
  {
    let value = Base64.standard.encode(Array(text.utf8))
    let call = SetSecret(user: nil, proof: proof, name: name, policy: policy, reuse: reuse, value: value)
    try await touching { [self] in try await authority.secrets.setSecret(call, for: $0) }
  }

  func secret(_ name: String, by proof: Proof? = nil) async throws -> String {
    let call = GetSecret(user: nil, proof: proof, reason: nil, name: name)
    let answer = try await touching { [self] in try await authority.secrets.getSecret(call, for: $0) }
    return String(decoding: Base64.standard.decode(answer.value) ?? [], as: UTF8.self)
  }

  /// Whether reading them together took a touch.
  func isAsked(toRead names: String...) async throws -> Bool {
    takeShown()
    let call = GetSecrets(user: nil, proof: nil, reason: nil, names: names)
    try await touching { [self] in try await authority.secrets.getSecrets(call, for: $0) }
    return !takeShown().isEmpty
  }

  func deleteSecret(_ name: String, by proof: Proof? = nil) async throws {
    let call = DeleteSecret(user: nil, proof: proof, name: name)
    try await touching { [self] in try await authority.secrets.deleteSecret(call, for: $0) }
  }

  func secrets() async throws -> [SecretInfo] {
    try await authority.secrets.listSecrets(ListSecrets(user: nil, after: nil), for: caller).secrets
  }
}
