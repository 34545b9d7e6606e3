import BiodAuthCore
import BiodChallengeSigner
import BiodEventLoop
import BiodProtocol
import BiodSodium

/// What the ssh agent does, each time with the caller's own keys.
@Loop package struct SSHKeys {
  let approver: Approver
  let signer: ChallengeSigner
  let audit: AuditLog

  package func sign(_ data: [UInt8], with publicKey: [UInt8], from caller: Caller, reason: String)
    async throws -> [UInt8]
  {
    let account = try await approver.account(named: nil, for: caller)
    guard let stored = try sshKeys(of: account.owner).first(where: { $0.publicKey.bytes == publicKey }) else {
      throw Refusal(.notFound, "There is no such key.")
    }
    let action =
      "use the ssh key \(stored.name)" + (caller.isForwarded ? ", forwarded from another machine" : "")
    let request = try await approver.admission.admit(
      caller, for: account, to: Intent(using: stored, to: action, by: .finger, reason: reason))
    let presence = try await approver.presence(for: request)
    let detail = "\(presence.how), \(request.detail)"
    let signature = try signer.release(stored, given: presence).sshSignature(of: data)
    try audit.record(.sshSigned, user: account.owner.name, device: stored.name, detail: detail)
    return signature
  }

  /// Each key is followed by its certificates.
  package func identities(of caller: Caller) async throws -> [(name: String, blob: [UInt8])] {
    try await sshKeys(of: approver.owner(named: nil, for: caller)).flatMap { key in
      ([key.publicKey.sshBlob] + key.certificates.map(\.blob)).map { (key.name, $0) }
    }
  }

  /// The public key that `blob` is, or is the caller's certificate for.
  package func publicKey(in blob: [UInt8], of caller: Caller) async throws -> [UInt8]? {
    if let key = PublicKey(sshBlob: blob) { return key.bytes }
    return try await sshKeys(of: approver.owner(named: nil, for: caller)).flatMap(\.certificates)
      .first { $0.blob == blob }?.publicKey.bytes
  }

  private func sshKeys(of owner: Owner) throws -> [StoredKey] {
    try signer.keys(of: owner).filter { $0.purpose == .ssh && $0.isUsable }
  }
}
