import BiodConsole
import BiodPosix
import BiodProtocol

// Choosing between finger, passcode and password, and falling back from one to the next.
extension Invocation {
  package static let withHelp: String = """
    --with finger|passcode|password picks the method. By default a terminal offers all three at one prompt.
    Elsewhere it is the finger, three tries, and then a line of standard input as the passcode or password.
    """

  /// Asks for what it takes to use an item of this policy or, if `changing`, to overwrite or delete it.
  package func withProof<Answer>(
    for policy: Policy, changing: Bool = false, _ attempt: (Proof) throws -> Answer
  )
    throws -> Answer
  {
    if policy == .open { return try attempt(.finger) }
    let isFingerOnly = policy == .finger && !changing && options["with"] == nil
    return try isFingerOnly ? byFinger(attempt) : withProof(byPasscode: policy != .finger, attempt)
  }

  /// Runs `attempt` with the method that `--with` names, or with each in turn until one is accepted.
  package func withProof<Answer>(
    byFinger: Bool = true, byPasscode: Bool = true, _ attempt: (Proof) throws -> Answer
  )
    throws -> Answer
  {
    switch options["with"]?.trimmed.lowercased() {
    case "finger": return try self.byFinger(attempt)
    case "passcode": return try attempt(Proof(passcode: requireSecret("Passcode").trimmed))
    case "password": return try attempt(Proof(password: requireSecret("Password")))
    case .some: throw Refusal(.invalidInput, "--with takes finger, passcode or password")
    case nil: break
    }
    return try withAnyProof(byFinger: byFinger, byPasscode: byPasscode, attempt)
  }

  /// Three typed answers, and the finger until it fails: beside the prompt at a terminal, and otherwise first.
  private func withAnyProof<Answer>(byFinger: Bool, byPasscode: Bool, _ attempt: (Proof) throws -> Answer)
    throws
    -> Answer
  {
    var (listens, last, answers) = (byFinger, Refusal?.none, TypedAnswers())
    if listens, keyboard?.isInForeground != true {
      do { return try self.byFinger(attempt) } catch { (listens, last) = (false, try surmounting(error)) }
    }
    for _ in 1...3 {
      let takesPasscode = try byPasscode && call(GetStatus(user: user)).passcodeObstacle == nil
      let label = takesPasscode ? "Passcode or password" : "Password"
      var line: String?
      if listens {
        if let last { show(last) }
        let prompt = FingerPrompt(
          takesPasscode ? "Finger, passcode or password" : "Finger or password", for: self)
        // Echo stays off from one prompt to the next, since half a password may be typed when the finger fails.
        let answer: Answer? = try discardingTyping {
          do { return try prompt.showing { try attempt(.fingerAtOwnPrompt) } } catch {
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
    throw last ?? missing("The passcode or password")
  }

  /// What is typed while a finger is awaited may be a passcode, and must not reach the screen or the shell.
  package func discardingTyping<Answer>(_ body: () throws -> Answer) throws -> Answer {
    try keyboard?.discardingInput(body) ?? body()
  }

  private func byFinger<Answer>(_ attempt: (Proof) throws -> Answer) throws -> Answer {
    let isNamed = options["with"] != nil
    return try discardingTyping { try attempt(Proof(fingerOnly: isNamed, ownPrompt: isInteractive)) }
  }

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
    if let refusal, isInteractive { show(refusal) }
    guard let line = try readSecret(label) else { return nil }
    if let refusal, !isInteractive { show(refusal) }
    return line
  }

  private func show(_ refusal: Refusal) { Descriptor.errors.show(refusal.description.printable + "\n") }
}
