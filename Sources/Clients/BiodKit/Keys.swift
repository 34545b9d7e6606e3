import BiodSodium
import FoundationEssentials

extension Biod {
  /// Makes an Ed25519 key, or for age an X25519 one. It asks nothing of the user.
  ///
  /// - Parameters:
  ///   - name: Unique among the user's keys; start it with your app's name.
  ///   - purpose: Whether it signs statements, signs for the ssh agent, or decrypts for age.
  ///   - policy: ``Policy/owner`` or ``Policy/finger``.
  ///   - reuseSeconds: For how long one approval also serves later requests from the same login session.
  @discardableResult
  public func createKey(
    named name: String, for purpose: KeyPurpose = .challenge, policy: Policy = .owner, reuseSeconds: Int = 0
  ) async throws(Refusal) -> KeyInfo {
    try await call(CreateKey(user: user, key: name, purpose: purpose, policy: policy, reuse: reuseSeconds))
      .key
  }

  /// Brings in a key for the ssh agent. It asks nothing of the user.
  ///
  /// Expect ``Refusal/Kind/passwordRequired`` or ``Refusal/Kind/wrongPassword`` for the passphrase, which takes
  /// OpenSSH's ssh-keygen. The other parameters are those of ``createKey(named:for:policy:reuseSeconds:)``.
  @discardableResult
  public func importKey(
    _ file: SSHKeyFile, passphrase: String? = nil, named name: String, policy: Policy = .owner,
    reuseSeconds: Int = 0
  ) async throws(Refusal) -> KeyInfo {
    var method = ImportKey(user: user, key: name, policy: policy, reuse: reuseSeconds)
    method.sshKey = try await blocking { try file.sshKey(passphrase: passphrase) }
    return try await call(method).key
  }

  /// Gives a key another name, and ends its reuse windows. It asks nothing of the user.
  @discardableResult
  public func renameKey(named name: String, to newName: String) async throws(Refusal) -> KeyInfo {
    try await call(RenameKey(user: user, key: name, newName: newName)).key
  }

  /// Changes a key's reuse window, and ends those that are open. A longer one takes what using the key takes.
  @discardableResult
  public func setReuse(seconds: Int, ofKeyNamed name: String, using proof: Proof = .finger)
    async throws(Refusal) -> KeyInfo
  {
    try await call(SetKey(user: user, proof: proof, key: name, reuse: seconds, certificate: nil)).key
  }

  /// Gives an ssh key the contents of a `-cert.pub` file, in place of an earlier one from the same authority.
  /// Nil removes all of its certificates.
  @discardableResult
  public func setCertificate(_ contents: Data?, ofKeyNamed name: String) async throws(Refusal) -> KeyInfo {
    let line = try await blocking { try contents.map { try checkedCertificate(Array($0)) } ?? "" }
    return try await call(SetKey(user: user, proof: nil, key: name, reuse: nil, certificate: line)).key
  }

  /// The public half of a key, and how it is protected.
  public func key(named name: String) async throws(Refusal) -> KeyInfo {
    try await call(GetKey(user: user, key: name)).key
  }

  /// All of the user's keys, in order of name.
  public func keys() async throws(Refusal) -> [KeyInfo] { try await call(ListKeys(user: user)).keys }

  /// Deletes a key for good. It takes what using the key takes, or the password.
  public func deleteKey(named name: String, using proof: Proof = .finger) async throws(Refusal) {
    _ = try await call(DeleteKey(user: user, proof: proof, key: name))
  }

  /// Has the user approve a challenge, and returns the signed statement: a JWT that is good for two minutes.
  ///
  /// - Parameters:
  ///   - nonce: The verifier's challenge, which it must accept only once.
  ///   - audience: Who will verify it, such as the URL of your server.
  ///   - key: The name of a key made for ``KeyPurpose/challenge``.
  ///   - reason: Shown to the user, and audited.
  ///   - proof: How the user shows that they are there.
  public func sign(
    nonce: String, audience: String, key: String = "device", reason: String, using proof: Proof = .finger
  ) async throws(Refusal) -> String {
    try await call(Sign(user: user, proof: proof, reason: reason, key: key, audience: audience, nonce: nonce))
      .statement
  }
}

extension Statement {
  /// Checks a statement's signature, audience, nonce and age. It needs no daemon.
  ///
  /// - Parameters:
  ///   - compact: What ``Biod/sign(nonce:audience:key:reason:using:)`` returned.
  ///   - jwk: The ``KeyInfo/jwk`` that you stored when the key was made.
  ///   - audience: Your own name, as the signer was given it.
  ///   - nonce: The challenge that you issued. Forget it now, so that it works only once.
  public init(verifying compact: String, jwk: [String: String], audience: String, nonce: String) throws(Flaw)
  {
    guard let key = PublicKey(jwk: jwk) else { throw .badSignature }
    try self.init(verifying: compact, with: key, audience: audience, at: .now())
    guard self.nonce.utf8.elementsEqual(nonce.utf8) else { throw .unknownChallenge }
  }
}
