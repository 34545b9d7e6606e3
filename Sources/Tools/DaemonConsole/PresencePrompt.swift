import BiodConsole
import BiodPosix
import BiodProtocol

/// Asks for a finger, the passcode or the password, and falls back from one to the next.
///
/// It asks at the terminal, whatever standard input and standard error are: a script's input is its own data, and a
/// tool may capture its errors.
struct PresencePrompt {
  private var run: Invocation
  private let tag: String
  private let request: Int?

  init(_ run: Invocation, to action: String, readingInput: Bool = false, answering request: Int? = nil) {
    (self.run, tag, self.request) = (run, "[\(action)] ", request)
    let terminal = Descriptor.controllingTerminal().flatMap { $0.isInForeground ? $0 : nil }
    if !run.isInteractive, !readingInput { self.run.keyboard = terminal }
    if let terminal, self.run.isInteractive, !Descriptor.errors.isTerminal { self.run.screen = terminal }
  }

  func require(_ label: String) throws -> String {
    guard let line = try run.readSecret(tag + label) else { throw run.missing(label) }
    return line
  }

  func byFinger<Answer>(_ attempt: (Proof) throws -> Answer) throws -> Answer {
    guard canListenAtTerminal else {
      return try attempt(.touch(Proof.Touch(isOnlyMethod: run.options["with"] != nil)))
    }
    let prompt = FingerPrompt(tag, typing: nil, picking: request, for: run)
    return try run.discardingTyping {
      try prompt.showing { try attempt(.touch(Proof.Touch(isOnlyMethod: true, prompt: .terminal))) }
    }
  }

  /// Three typed answers, and the finger until it fails: beside the prompt at a terminal, and otherwise first.
  func byAny<Answer>(finger: Bool, passcode: Bool, _ attempt: (Proof) throws -> Answer) throws -> Answer {
    var (listens, last, answers) = (finger, Refusal?.none, TypedAnswers())
    if listens, !canListenAtTerminal {
      do { return try byFinger(attempt) } catch { (listens, last) = (false, try surmounting(error)) }
      if let last, run.keyboard == nil {
        run.screen.show(
          "There is no terminal to ask at. A script can add --with passcode or --with password.\n")
        throw last
      }
    }
    for round in 1...3 {
      let takesPasscode = try passcode && run.call(GetStatus(user: run.user)).passcodeObstacle == nil
      let label = takesPasscode ? "Passcode or password" : "Password"
      var line: String?
      if listens {
        if let last { show(last) }
        let prompt = FingerPrompt(tag, typing: label, picking: request, for: run)
        let proof = Proof.touch(Proof.Touch(prompt: .terminal, isPicked: round > 1))
        // Echo stays off from one prompt to the next, since half a password may be typed when the finger fails.
        let answer: Answer? = try run.discardingTyping {
          do { return try prompt.showing { try attempt(proof) } } catch {
            if prompt.typed == nil { (listens, last) = (false, try surmounting(error)) }
            line = try listens ? prompt.typed?.get() : ask(label, after: last)
            return nil
          }
        }
        if let answer { return answer }
      } else {
        line = try ask(label, after: last)
      }
      guard let line else { break }
      do { return try attempt(answers.proof(line, mayBePasscode: takesPasscode)) } catch {
        last = try surmounting(error)
      }
    }
    throw last ?? run.missing("The passcode or password")
  }

  private var canListenAtTerminal: Bool { run.keyboard?.isInForeground == true }

  /// The error, if another try or another method may get past it. Any other is thrown.
  private func surmounting(_ error: any Error) throws -> Refusal {
    let kinds: [Refusal.Kind] = [
      .wrongFinger, .wrongPasscode, .wrongPassword, .lockedOut, .timedOut, .notEnrolled, .passwordOnly,
      .readerUnavailable, .tampered,
    ]
    guard let refusal = error as? Refusal, kinds.contains(refusal.kind) else { throw error }
    return refusal
  }

  /// If a script has no more lines, `refusal` will be the command's own error, and so is not shown here.
  private func ask(_ label: String, after refusal: Refusal?) throws -> String? {
    if let refusal, run.isInteractive { show(refusal) }
    guard let line = try run.readSecret(tag + label) else { return nil }
    if let refusal, !run.isInteractive { show(refusal) }
    return line
  }

  private func show(_ refusal: Refusal) { run.screen.show(refusal.description.printable + "\n") }
}
