import BiodAuthCore
import BiodChallengeSigner
import BiodEventLoop
import BiodPosix
import BiodProtocol
import BiodSodium

/// What the ssh agent does, each time with the caller's own keys.
@Loop package struct SSHKeys {
  let approver: Approver
  let signer: ChallengeSigner
  let audit: AuditLog

  /// `blob` is the public key, or a certificate for it, and `flags` are the agent protocol's.
  package func sign(_ data: [UInt8], with blob: [UInt8], flags: Int, from caller: Caller, use: SSHUse)
    async throws -> [UInt8]
  {
    let account = try await approver.account(named: nil, for: caller)
    guard let stored = try sshKeys(of: account.owner).first(where: { $0.sshBlobs.contains(blob) }),
      let publicKey = stored.publicHalf.forSSH
    else { throw Refusal(.notFound, "There is no such key.") }
    let algorithm = try SSHAlgorithm(for: publicKey, flags: flags)
    var intent = Intent(
      using: stored,
      to: caller.isForwarded
        ? Phrase("{who} wants to use the ssh key \(stored.name), forwarded from another machine")
        : Phrase("{who} wants to use the ssh key \(stored.name)"), by: .finger, reason: use.reason)
    intent.ssh = use
    intent.ssh?.forwarded = caller.isForwarded
    let request = try await approver.admission.admit(caller, for: account, to: intent)
    let presence = try await approver.presence(for: request)
    let detail: AuditDetail =
      "\(presence.how), \(request.detail.noting(use.user, as: .account))"
    let key = try signer.release(stored, given: presence)
    let sign: @Sendable () throws -> [UInt8] = { try key.sshSignature(of: data, by: algorithm) }
    // RSA takes milliseconds, for which no login should wait.
    let signature = try publicKey.type == .rsa ? await onOwnThread(sign) : sign()
    try audit.record(.sshSigned, user: account.owner.name, device: stored.name, detail: detail)
    return signature
  }

  /// Each key is followed by its certificates.
  package func identities(of caller: Caller) async throws -> [(name: String, blob: [UInt8])] {
    try await sshKeys(of: approver.owner(named: nil, for: caller)).flatMap { key in
      key.sshBlobs.map { (key.name, $0) }
    }
  }

  private func sshKeys(of owner: Owner) throws -> [StoredKey] {
    try signer.keys(of: owner).filter { $0.purpose == .ssh && $0.isUsable }
  }
}

extension StoredKey {
  fileprivate var sshBlobs: [[UInt8]] { publicHalf.forSSH.map { [$0.blob] + certificates.map(\.blob) } ?? [] }
}
