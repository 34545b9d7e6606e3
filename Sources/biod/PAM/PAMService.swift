import BiodAuthorization
import BiodEventLoop
import BiodPAMFrames
import BiodProtocol

/// `pam.sock`: one question from `pam_biod.so`, and its answer.
@Loop struct PAMService {
  let authority: Authority
  /// Whether `EarlyPAMService` has sent the offer that `offerThenFinger` asks for.
  var hasOffered = false

  func serve(_ connection: ClientConnection) async throws {
    try await Self.serve(connection, knowing: authority.knows) { question, user, caller in
      try await answer(question, about: user, for: caller, on: connection)
    }
  }

  static func serve(
    _ connection: ClientConnection, knowing knows: @Loop (_ user: String) throws -> Bool,
    answering answer: @escaping @Loop (Question, _ user: String, Caller) async throws -> Frame
  ) async throws {
    let bytes = try await connection.receive(limit: Frame.sizeLimit, length: Frame.length)
    guard let question = bytes.flatMap(Frame.init(startOf:)).flatMap(Question.init) else { return }
    var last = Reply.unavailable.frame()
    do {
      // Most users of a machine have enrolled nothing, and pay only for this one look-up.
      if let user = String(validating: question.user, as: UTF8.self), try knows(user),
        question.service.count <= 256, let service = String(validating: question.service, as: UTF8.self)
      {
        let agent = question.agentPID == 0 ? nil : (Int32(clamping: question.agentPID), question.agentUID)
        last = try await connection.serve(heartbeat: Reply.heartbeat.frame().bytes) {
          try await answer(
            question, user, Caller.pam(connection, service: service, stack: question.stack, agent: agent))
        }
      }
    } catch is CallerStopped {
      last = Reply.stopped.frame()
    } catch is CancellationError {
      last = Reply.gone.frame()
    } catch {
      let refusal = Refusal(explaining: error)
      if [.wrongFinger, .lockedOut].contains(refusal.kind) {
        last = Reply.exhausted.frame(Array(refusal.description.utf8))
      } else if error is Pause, refusal.kind != .timedOut {
        last = Reply.unavailable.frame(Array(refusal.description.utf8))
      }
    }
    connection.send(last.bytes)
    try await connection.flush()
  }

  func answer(_ question: Question, about user: String, for caller: Caller, on connection: ClientConnection)
    async throws -> Frame
  {
    guard let secret = String(validating: question.secret, as: UTF8.self) else {
      return Reply.unavailable.frame()
    }
    caller.report = { connection.send(frame(for: $0).bytes) }
    let prompt: Proof.Touch.Prompt = question.facts.contains(.hasPrompt) ? .terminal : .own
    let finger = Proof.touch(
      Proof.Touch(tries: Int(question.tries), prompt: prompt, isPicked: question.facts.contains(.isPicked)))
    let login: LoggedIn
    switch question.kind {
    case .offer: return Self.frame(for: try await authority.loginMethods(of: user, for: caller))
    case .password, .newPassword:
      try await authority.learn(
        password: secret, of: user, for: caller, waiting: question.kind == .newPassword)
      return Reply.unavailable.frame()
    case .pick:
      try await authority.pickOwnRequest(of: caller)
      return Reply.unavailable.frame()
    case .passcode: login = try await authority.logIn(user, by: .passcode(secret), for: caller)
    case .offerThenFinger:
      login = try await authority.logIn(user, by: finger, for: caller) {
        if !hasOffered { connection.send(Self.frame(for: $0).bytes) }
      }
    case .finger where !question.stack.waitsForUnlock:
      login = try await authority.logIn(user, by: finger, for: caller)
    case .finger:
      login = try await authority.unlockScreen(
        of: user, by: finger, for: caller, isLocked: question.facts.contains(.wasScreenLocked)
      ) { connection.send(Reply.screenLocked.frame().bytes) }
    }
    return Reply.verified.frame(Array((login.keyringPassword ?? "").utf8))
  }

  static func frame(for methods: LoginMethods) -> Frame {
    var offer: Offer = []
    if methods.finger { offer.insert(.finger) }
    if methods.passcode { offer.insert(.passcode) }
    if methods.areFingersLocked { offer.insert(.fingersLocked) }
    if methods.isLockedOut { offer.insert(.unlock) }
    if methods.keepsPassword { offer.insert(.keyring) }
    if methods.fingerOnceLidOpens { offer.insert(.fingerOnceLidOpens) }
    if methods.isServiceListed { offer.insert(.listedService) }
    if methods.startsPaused { offer.insert(.startsPaused) }
    return Reply.offer.frame([offer.rawValue])
  }

  private func frame(for progress: RequestProgress) -> Frame {
    let reply: Reply =
      switch progress.event {
      case .touch: .cue
      case .waiting: progress.isPaused ? .paused : .waiting
      case .miss: .miss
      case .advice, .stage: .advice
      }
    return reply.frame(Array(progress.message.utf8))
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
