import BiodConsole
import BiodPosix
import BiodProtocol

// Choosing between finger, passcode and password, and falling back from one to the next.
extension Invocation {
  package static let withHelp: String = """
    --with finger|passcode|password picks the method. By default it is the finger, three tries, and then
    the passcode or password. When standard input is not a terminal, each of those is one line of it.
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
    let surmountable: [Refusal.Kind] = [
      .wrongFinger, .wrongPasscode, .wrongPassword, .lockedOut, .timedOut, .notEnrolled, .passwordOnly,
      .readerUnavailable, .tampered,
    ]
    var last: Refusal?
    for round in (byFinger ? 0 : 1)...3 {
      guard let proof = round == 0 ? Proof() : try typedProof(after: last, byPasscode) else { break }
      do { return try proof.isFinger ? self.byFinger(attempt) : attempt(proof) } catch let refusal as Refusal
        where surmountable.contains(refusal.kind)
      {
        last = refusal
      }
    }
    throw last
      ?? missing("The passcode or password")
  }

  /// People used to sudo's prompt type their passcode here too, and it must not reach the screen or the shell.
  package func discardingTyping<Answer>(_ body: () throws -> Answer) throws -> Answer {
    try keyboard?.discardingInput(body) ?? body()
  }

  private func byFinger<Answer>(_ attempt: (Proof) throws -> Answer) throws -> Answer {
    let isNamed = options["with"] != nil
    return try discardingTyping { try attempt(Proof(fingerOnly: isNamed, ownPrompt: isInteractive)) }
  }

  private func typedProof(after refusal: Refusal?, _ byPasscode: Bool) throws -> Proof? {
    let takesPasscode = try byPasscode && call(GetStatus(user: user)).passcodeObstacle == nil
    if let refusal, isInteractive { Descriptor.errors.show(refusal.description.printable + "\n") }
    guard let answer = try readSecret(takesPasscode ? "Passcode or password" : "Password") else { return nil }
    if let refusal, !isInteractive { Descriptor.errors.show(refusal.description.printable + "\n") }
    return Proof(typed: answer, mayBePasscode: takesPasscode)
  }
}
