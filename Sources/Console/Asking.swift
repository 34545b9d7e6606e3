import BiodProtocol
import Posix

// Getting a password, a passcode or a finger from the person.
extension Invocation {
  package static let withHelp: String = """
    --with finger|passcode|password picks the method. By default it is the finger, three tries, and then
    the passcode or password. When standard input is not a terminal, each of those is one line of it.
    """

  package var isInteractive: Bool { keyboard?.isTerminal == true }

  /// A hidden answer from the terminal, or the next line of other input. Nil at the end of input.
  package func readSecret(_ prompt: String) throws -> String? {
    do {
      return try isInteractive ? keyboard?.readHidden(prompt.printable + ": ") : keyboard?.readLine()
    } catch {
      throw Refusal(.invalidInput, "\(error). Give one line of up to 1024 bytes.")
    }
  }

  package func requireSecret(_ prompt: String) throws -> String {
    guard let secret = try readSecret(prompt) else {
      throw missing(prompt)
    }
    return secret
  }

  /// A visible answer from the terminal. Nil if there is no terminal, or at the end of input.
  package func readAnswer(_ prompt: String) throws -> String? {
    guard isInteractive else { return nil }
    Descriptor.errors.show(prompt.printable + (prompt.hasSuffix("]") ? " " : ": "))
    return try keyboard?.readLine(limit: 4096)?.trimmed
  }

  /// A numbered menu, in which Enter takes the first. Returns the key, or nil if nobody answers.
  package func choose(_ menu: [(key: String, value: String)]) throws -> String? {
    guard isInteractive else { return nil }
    for (number, item) in zip(1..., menu) { Descriptor.errors.show("  \(number)  \(item.value)\n") }
    while let answer = try readAnswer("Choose 1 to \(menu.count) [1]")?.lowercased() {
      let meant =
        ["": "1", "y": "1", "yes": "1", "n": "not-now", "no": "not-now", "not now": "not-now"][answer]
        ?? answer
      if let item = zip(1..., menu).first(where: { meant == String($0) || meant == $1.key })?.1 {
        return item.key
      }
      Descriptor.errors.show("Type one of the numbers.\n")
    }
    return nil
  }

  /// The password that a change takes, or nil for root.
  package func passwordForChange(_ status: Status) throws -> String? {
    status.changesNeedPassword ? try requireSecret("Password for \(status.user)") : nil
  }

  /// Asks before something that cannot be undone, unless `--yes` was given.
  package func confirm(_ question: String) throws {
    if options.has("yes") { return }
    guard isInteractive else {
      throw Refusal(.permissionDenied, "\(question) Nobody can be asked; add --yes.")
    }
    guard try ["y", "yes"].contains(readAnswer("\(question) [y/N]")?.lowercased()) else {
      throw Refusal(.permissionDenied, "Nothing was changed.")
    }
  }

  /// Runs `attempt`, and if that would invalidate items, names them and asks before running it again.
  package func invalidating<Answer>(_ attempt: (_ isAllowed: Bool) throws -> Answer) throws -> Answer {
    do { return try attempt(false) } catch let refusal as Refusal where refusal.kind == .wouldInvalidate {
      if options.has("yes") { Descriptor.errors.show(refusal.description.printable + "\n") }
      try confirm("\(refusal) Go on?")
      return try attempt(true)
    }
  }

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
    try discardingTyping { try attempt(.finger) }
  }

  private func missing(_ what: String) -> Refusal {
    let how =
      keyboard == nil
      ? "Run this in a terminal." : isInteractive ? "" : "Give it as a line of standard input."
    return Refusal(.passwordRequired, "\(what) is needed. \(how)".trimmed)
  }

  /// As at a login prompt, six digits are the passcode if there is one, and anything else the password.
  private func typedProof(after refusal: Refusal?, _ byPasscode: Bool) throws -> Proof? {
    let takesPasscode = try byPasscode && call(GetStatus(user: user)).passcodeObstacle == nil
    if let refusal, isInteractive { Descriptor.errors.show(refusal.description.printable + "\n") }
    guard let answer = try readSecret(takesPasscode ? "Passcode or password" : "Password") else { return nil }
    if let refusal, !isInteractive { Descriptor.errors.show(refusal.description.printable + "\n") }
    return takesPasscode && Passcode.hasShape(answer.trimmed)
      ? Proof(passcode: answer.trimmed) : Proof(password: answer)
  }
}
