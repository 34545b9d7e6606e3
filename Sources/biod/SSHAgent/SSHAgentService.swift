import BiodAuthorization
import BiodBase64
import BiodEventLoop
import BiodProtocol
import BiodSSH
import BiodSodium

/// `ssh-agent.sock`: the SSH agent protocol's requests to list keys and to sign. Each caller sees its own.
@Loop struct SSHAgentService {
  private enum Message: UInt8 {
    case failure = 5
    case success
    case requestIdentities = 11
    case identitiesAnswer, signRequest, signResponse
    case extensionRequest = 27
  }

  /// The ssh session that a connection last said it serves.
  @Loop private final class Session {
    var binding: SSHUse.Binding?
  }

  /// As OpenSSH's own agent has it.
  private static let sizeLimit = 256 << 10

  let keys: SSHKeys

  func serve(_ connection: ClientConnection) async throws {
    let (caller, session) = (Caller.ssh(connection), Session())
    func length(_ bytes: [UInt8]) -> Int? {
      var reader = SSHReader(bytes)
      return reader.uint32().map { min($0, Self.sizeLimit + 1) + 4 }
    }
    while let message = try await connection.receive(limit: Self.sizeLimit + 4, length: length) {
      var reply: [UInt8]?
      do {
        reply = try await connection.serve(heartbeat: nil) {
          try await caller.repeatingAfterStops {
            try await answer(SSHReader(message), from: caller, in: session)
          }
        }
      } catch {
        _ = Refusal(explaining: error)  // The protocol cannot say why, but the log gets a fault.
      }
      connection.send(SSHWriter.string(reply ?? [Message.failure.rawValue]))
      try await connection.flush()
    }
  }

  /// Nil is the protocol's failure, which is all that it has for every kind of no.
  private func answer(_ message: SSHReader, from caller: Caller, in session: Session) async throws -> [UInt8]?
  {
    var message = message
    _ = message.uint32()
    switch message.byte().flatMap(Message.init) {
    case .requestIdentities:
      let identities = try await keys.identities(of: caller)
      return [Message.identitiesAnswer.rawValue] + [UInt8](uint32: identities.count)
        + identities.flatMap { SSHWriter.string($0.blob) + SSHWriter.string($0.name) }
    case .signRequest:
      guard let blob = message.string(), let data = message.string(), let flags = message.uint32() else {
        return nil
      }
      let signature = try await keys.sign(
        data, with: blob, flags: flags, from: caller, use: use(of: data, in: session))
      return [Message.signResponse.rawValue] + SSHWriter.string(signature)
    case .extensionRequest:
      guard message.string() == Array("session-bind@openssh.com".utf8) else { return nil }
      return bind(message, caller, session)
    default: return nil
    }
  }

  /// ssh sends this before it logs in, and on each connection that it forwards, before anything from the far side: a
  /// host key, a session id, a signature, and a flag that says it is forwarding (OpenSSH's PROTOCOL.agent). The far
  /// side can send more of them, so the mark is never lifted. It only takes rights away, so the signature is checked
  /// not here but by the program that names the server to the person.
  private func bind(_ message: SSHReader, _ caller: Caller, _ session: Session) -> [UInt8]? {
    var message = message
    let parts = (1...3).compactMap { _ in message.string() }
    let flag = parts.count == 3 ? message.byte() : nil
    if flag != 0 { caller.markForwarded() }
    session.binding = nil
    if flag == 0, parts.allSatisfy({ $0.count <= 4096 }), case let texts = parts.map(Base64.standard.encode) {
      session.binding = SSHUse.Binding(hostKey: texts[0], session: texts[1], signature: texts[2])
    }
    return flag == nil ? nil : [Message.success.rawValue]
  }

  /// What the data itself says it is: an OpenSSH file signature, or a login (RFC 4252, section 7).
  private func use(of data: [UInt8], in session: Session) -> SSHUse {
    var (use, file, login) = (SSHUse(), SSHReader(data), SSHReader(data))
    let userAuthRequest: UInt8 = 50
    if file.bytes(6) == Array("SSHSIG".utf8) {
      use.namespace = file.label()
    } else if let id = login.string(), login.byte() == userAuthRequest {
      use.user = login.label()
      if let binding = session.binding, binding.session == Base64.standard.encode(id) {
        use.binding = binding
      }
    }
    return use
  }
}
