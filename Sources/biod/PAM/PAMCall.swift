import BiodAuthorization
import BiodEventLoop
import BiodPAMFrames
import BiodProtocol

/// One question from `pam_biod.so`, with its caller.
@Loop struct PAMCall {
  let question: Question
  let user: String
  let caller: Caller
  let connection: ClientConnection

  /// Nil if no question came that could be answered.
  init?(on connection: ClientConnection) async throws {
    let bytes = try await connection.receive(limit: Frame.sizeLimit, length: Frame.length)
    guard let question = bytes.flatMap(Frame.init(startOf:)).flatMap(Question.init) else { return nil }
    guard let user = String(validating: question.user, as: UTF8.self), question.service.count <= 256,
      let service = String(validating: question.service, as: UTF8.self)
    else {
      connection.send(Reply.unavailable.frame().bytes)
      try await connection.flush()
      return nil
    }
    let agent = question.agentPID == 0 ? nil : (Int32(clamping: question.agentPID), question.agentUID)
    caller = Caller.pam(connection, service: service, stack: question.stack, agent: agent)
    (self.question, self.user, self.connection) = (question, user, connection)
  }

  func send(_ frame: Frame) { connection.send(frame.bytes) }

  func end(with frame: Frame) async throws {
    send(frame)
    try await connection.flush()
  }

  /// The module hears a heartbeat until `answer` has returned or failed.
  func end(with answer: @escaping @Loop (PAMCall) async throws -> Frame) async throws {
    let last: Frame
    do {
      last = try await connection.serve(heartbeat: Reply.heartbeat.frame().bytes) { try await answer(self) }
    } catch {
      last = Self.frame(for: error)
    }
    try await end(with: last)
  }

  private static func frame(for error: any Error) -> Frame {
    if error is CallerStopped { return Reply.stopped.frame() }
    if error is CancellationError { return Reply.gone.frame() }
    let refusal = Refusal(explaining: error)
    let text = refusal.phrase.code
    if [.wrongFinger, .lockedOut].contains(refusal.kind) { return Reply.exhausted.frame(text) }
    return Reply.unavailable.frame(error is Pause && refusal.kind != .timedOut ? text : [])
  }
}

extension Question {
  var stack: PAMStack {
    var stack = PAMStack()
    if facts.contains(.isUnnamed) { stack.naming = facts.contains(.isFprintds) ? .fprintds : .unnamed }
    stack.timeout = seconds == 0 ? nil : .seconds(seconds == .max ? Int32.max : Int32(seconds))
    stack.waitsForUnlock = !facts.isDisjoint(with: [.waitsForUnlock, .wasScreenLocked])
    stack.wasPaused = facts.contains(.wasPaused)
    return stack
  }
}
