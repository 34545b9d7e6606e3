import AuthCore
import EventLoop
import Sodium

/// `ssh-agent.sock`: the two requests of the SSH agent protocol that use a key. Each caller sees its own.
@Loop struct SSHDoor {
  private enum Message: UInt8 {
    case failure = 5
    case requestIdentities = 11
    case identitiesAnswer, signRequest, signResponse
  }

  /// As OpenSSH's own agent has it.
  private static let sizeLimit = 256 << 10
  private static let keyType = Array(PublicKey.sshType.utf8)

  let authority: Authority

  func serve(_ connection: Connection) async throws {
    let caller = Caller(pid: connection.pid, uid: connection.uid, door: .ssh)
    func length(_ bytes: [UInt8]) -> Int? {
      var reader = SSHReader(bytes)
      return reader.uint32().map { min($0, Self.sizeLimit + 1) + 4 }
    }
    while let message = try await connection.receive(limit: Self.sizeLimit + 4, length: length) {
      let reply = try? await connection.serve(pulse: nil) {
        try await answer(SSHReader(message), from: caller)
      }
      connection.send(SSHWriter.string(reply ?? [Message.failure.rawValue]))
      try await connection.flush()
    }
  }

  /// Nil is the protocol's failure, which is all that it has for every kind of no.
  private func answer(_ message: SSHReader, from caller: Caller) async throws -> [UInt8]? {
    var message = message
    _ = message.uint32()
    switch message.byte().flatMap(Message.init) {
    case .requestIdentities:
      let keys = try authority.sshKeys(of: authority.owner(named: nil, for: caller))
      return [Message.identitiesAnswer.rawValue] + SSHWriter.uint32(keys.count)
        + keys.flatMap { SSHWriter.string($0.publicKey.sshBlob) + SSHWriter.string($0.name.utf8) }
    case .signRequest:
      // The flags, which come last, choose a hash for RSA. Like OpenSSH's agent, this only requires them.
      guard var blob = message.string().map(SSHReader.init), blob.string() == Self.keyType,
        let key = blob.string(), blob.byte() == nil, let data = message.string(), message.uint32() != nil
      else { return nil }
      let signature = try await authority.sign(ssh: data, with: key, from: caller, reason: reason(for: data))
      return [Message.signResponse.rawValue]
        + SSHWriter.string(SSHWriter.string(Self.keyType) + SSHWriter.string(signature))
    default: return nil
    }
  }

  /// What the data itself says it is: an OpenSSH file signature, or a login (RFC 4252, section 7).
  private func reason(for data: [UInt8]) -> String {
    var reader = SSHReader(data)
    if reader.bytes(6) == Array("SSHSIG".utf8), let namespace = reader.label() {
      return "sign for \(namespace)"
    }
    reader = SSHReader(data)
    let userAuthRequest: UInt8 = 50
    if reader.string() != nil, reader.byte() == userAuthRequest, let user = reader.label() {
      return "log in as \(user)"
    }
    return "sign other data"
  }
}
