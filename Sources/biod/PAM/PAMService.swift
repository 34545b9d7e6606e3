import BiodAuthorization
import BiodEventLoop
import BiodPAMFrames
import BiodProtocol

/// `pam.sock`: one question from `pam_biod.so`, and its answer.
@Loop struct PAMService {
  /// Whether `EarlyPAMService` has sent the offer that `offerThenFinger` asks for.
  var hasOffered = false
  private let logins: Logins
  private let lockScreens: LockScreens
  private let passwords: Passwords
  private let answers: Answers

  init(_ authority: Authority) {
    (logins, lockScreens) = (authority.logins, authority.lockScreens)
    (passwords, answers) = (authority.passwords, authority.answers)
  }

  func serve(_ connection: ClientConnection) async throws {
    guard let call = try await PAMCall(on: connection) else { return }
    // Most users of a machine have enrolled nothing, and pay only for this one look-up.
    guard logins.knows(user: call.user) else {
      return try await call.end(with: Reply.unavailable.frame())
    }
    try await call.end(with: answer)
  }

  func answer(_ call: PAMCall) async throws -> Frame {
    let (question, user, caller) = (call.question, call.user, call.caller)
    guard let secret = String(validating: question.secret, as: UTF8.self) else {
      return Reply.unavailable.frame()
    }
    caller.report = { [connection = call.connection] in connection.send(Self.frame(for: $0).bytes) }
    let prompt: Proof.Touch.Prompt = question.facts.contains(.hasPrompt) ? .terminal : .own
    let finger = Proof.touch(
      Proof.Touch(tries: Int(question.tries), prompt: prompt, isPicked: question.facts.contains(.isPicked)))
    let login: LoggedIn
    switch question.kind {
    case .offer: return Self.frame(for: try await logins.loginMethods(of: user, for: caller))
    case .password, .newPassword:
      try await passwords.checkAccepted(
        password: secret, of: user, for: caller, waiting: question.kind == .newPassword)
      return Reply.unavailable.frame()
    case .pick:
      try await answers.pickOwnRequest(of: caller)
      return Reply.unavailable.frame()
    case .passcode: login = try await logins.logIn(user, by: .passcode(secret), for: caller)
    case .offerThenFinger:
      login = try await logins.logIn(user, by: finger, for: caller) {
        if !hasOffered { call.send(Self.frame(for: $0)) }
      }
    case .finger where !question.stack.waitsForUnlock:
      login = try await logins.logIn(user, by: finger, for: caller)
    case .finger:
      login = try await lockScreens.unlockScreen(
        of: user, by: finger, for: caller, isLocked: question.facts.contains(.wasScreenLocked)
      ) { call.send(Reply.screenLocked.frame()) }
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

  private static func frame(for progress: RequestProgress) -> Frame {
    let reply: Reply =
      switch progress.event {
      case .touch: .cue
      case .waiting: progress.isPaused ? .paused : .waiting
      case .miss: .miss
      case .advice, .stage: .advice
      }
    return reply.frame(progress.phrase.code)
  }
}
