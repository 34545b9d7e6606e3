import BiodBase64
import FoundationEssentials

extension Biod {
  /// Stores up to ``ItemLimits/secret`` bytes. A new secret asks nothing of the user; overwriting one takes
  /// what reading it takes, or the password.
  ///
  /// - Parameters:
  ///   - value: What to keep.
  ///   - name: Unique among the user's secrets, and stored unencrypted; start it with your app's name.
  ///   - policy: By default that of the secret being overwritten, or else ``Policy/owner``.
  ///   - reuseSeconds: For how long one approval also serves later reads from the same login session. By default
  ///     that of the secret being overwritten, or else 0.
  ///   - proof: Used only if there is a secret to overwrite.
  public func setSecret(
    _ value: Data, named name: String, policy: Policy? = nil, reuseSeconds: Int? = nil,
    using proof: Proof = .finger
  ) async throws(Refusal) {
    let text = Base64.standard.encode(Array(value))
    _ = try await call(
      SetSecret(user: user, proof: proof, name: name, policy: policy, reuse: reuseSeconds, value: text))
  }

  /// A secret's value. Unless its policy is ``Policy/open``, the user is asked first and shown `reason`.
  public func secret(named name: String, reason: String, using proof: Proof = .finger) async throws(Refusal)
    -> Data
  {
    try await call(GetSecret(user: user, proof: proof, reason: reason, name: name)).data()
  }

  /// The values of up to ``ItemLimits/secretsAtOnce`` secrets, in the same order, for one approval.
  public func secrets(named names: [String], reason: String, using proof: Proof = .finger)
    async throws(Refusal)
    -> [Data]
  {
    try await call(GetSecrets(user: user, proof: proof, reason: reason, names: names)).data()
  }

  /// All of the user's secrets, without their values, in order of name.
  public func secrets() async throws(Refusal) -> [SecretInfo] {
    var page = try await call(ListSecrets(user: user, after: nil))
    var secrets = page.secrets
    while let next = page.next {
      page = try await call(ListSecrets(user: user, after: next))
      secrets += page.secrets
    }
    return secrets
  }

  /// Deletes a secret for good. It takes what reading it takes, or the password.
  public func deleteSecret(named name: String, using proof: Proof = .finger) async throws(Refusal) {
    _ = try await call(DeleteSecret(user: user, proof: proof, name: name))
  }
}

extension SecretValue {
  package func data() throws(Refusal) -> Data {
    guard let bytes = Base64.standard.decode(value) else {
      throw Refusal(.unavailable, "biod sent a damaged value.")
    }
    return Data(bytes)
  }
}

extension SecretValues {
  package func data() throws(Refusal) -> [Data] {
    try values.map { value throws(Refusal) in try SecretValue(value: value).data() }
  }
}
