import BiodProtocol
import Enrollment
import EventLoop
import PAMFrames

/// `pam.sock`: one question from `pam_biod.so`, and its answer.
@Loop struct PAMDoor {
  let authority: Authority

  func serve(_ connection: Connection) async throws {
    let bytes = try await connection.receive(limit: Frame.sizeLimit, length: Frame.length)
    guard let question = bytes.flatMap(Frame.init(startOf:)).flatMap(Question.init) else { return }
    var last = Reply.unavailable.frame()
    do {
      // Most users of a machine have enrolled nothing, and pay only for this one look-up.
      if let user = String(validating: question.user, as: UTF8.self),
        try authority.store.vault.knows(user: user)
      {
        last = try await connection.serve(pulse: Reply.heartbeat.frame().bytes) {
          try await answer(question, about: user, on: connection)
        }
      }
    } catch is AskerStopped {
      last = Reply.stopped.frame()
    } catch {
      let refusal = Refusal(explaining: error)
      if [.wrongFinger, .lockedOut].contains(refusal.kind) {
        last = Reply.exhausted.frame(Array(refusal.description.utf8))
      }
    }
    connection.send(last.bytes)
    try await connection.flush()
  }

  private func answer(_ question: Question, about user: String, on connection: Connection) async throws
    -> Frame
  {
    guard question.service.count <= 256, let service = String(validating: question.service, as: UTF8.self),
      let secret = String(validating: question.secret, as: UTF8.self)
    else { return Reply.unavailable.frame() }
    let caller = Caller(pid: connection.pid, uid: connection.uid, door: .pam(service: service))
    var request = try await authority.admit(caller, for: user)
    request.tell = { connection.send(frame(for: $0.progress).bytes) }
    switch question.kind {
    case .offer: return Reply.offer.frame([try await offer(for: request).rawValue])
    case .finger, .passcode:
      let proof = question.kind == .finger ? Proof(tries: Int(question.tries)) : Proof(passcode: secret)
      _ = try await authority.logIn(request, by: proof, within: .seconds(question.seconds))
      return Reply.verified.frame()
    case .unlock:
      // The login is decided already and does not wait for this.
      if !authority.passwords.isChecking(user) {
        Loop.spawn { [request] in try? await authority.unlock(request, by: Proof(password: secret)) }
      }
      return Reply.unavailable.frame()
    }
  }

  private func offer(for request: Request) async throws -> Offer {
    // A reader that is slow to be found must not hold up the prompt.
    try await authority.readers.waitUntilFound(atMost: .seconds(1))
    let (finger, passcode) = authority.checkpoint.obstacles(to: request)
    var offer: Offer = []
    if finger == nil { offer.insert(.finger) }
    if passcode == nil { offer.insert(.passcode) }
    if finger?.kind == .lockedOut { offer.insert(.fingersLocked) }
    if try authority.checkpoint.isLockedOut(authority.credentials.of(request.owner)) { offer.insert(.unlock) }
    return offer
  }

  private func frame(for progress: RequestProgress) -> Frame {
    let reply: Reply =
      switch progress.event {
      case .touch: .cue
      case .waiting: .waiting
      case .miss: .miss
      case .advice, .stage: .advice
      }
    return reply.frame(Array(progress.message.utf8))
  }
}
