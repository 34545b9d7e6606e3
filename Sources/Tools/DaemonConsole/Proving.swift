import BiodConsole
import BiodPosix
import BiodProtocol

// Asking for presence. `action` is what it is for, such as "read the secret mail".
extension Invocation {
  package static let withHelp: String = """
    A terminal offers finger, passcode and password at one prompt. With no terminal, biod's dialog asks, or else it is
    the finger. --with finger|passcode|password picks one method; those two are then a line of standard input.
    """

  /// Asks for what it takes to use an item of this policy or, if `changing`, to overwrite or delete it.
  package func withProof<Answer>(
    to action: String, for policy: Policy, changing: Bool = false, _ attempt: (Proof) throws -> Answer
  ) throws -> Answer {
    if policy == .open { return try attempt(.finger) }
    return try withProof(
      to: action, byTyping: policy != .finger || changing, byPasscode: policy != .finger, attempt)
  }

  /// Tries with nobody asked, so that an open reuse window leaves the terminal alone. If that does not do, `ask` gets
  /// the policy that applies.
  package func unasked<Answer>(_ attempt: (Proof) throws -> Answer, else ask: (Policy) throws -> Answer)
    throws
    -> Answer
  {
    do { return try attempt(.unasked) } catch let refusal as Refusal
      where [.approvalNeeded, .fingerOnly].contains(refusal.kind)
    {
      return try ask(refusal.kind == .fingerOnly ? .finger : .owner)
    }
  }

  /// Makes a call that may need no approval, and says `news` first if it does. With --with, the answer is always read.
  package func calling<Method: VarlinkMethod>(
    to action: String, saying news: String? = nil, _ method: (Proof) -> Method
  )
    throws -> Method.Answer
  {
    func attempt(_ proof: Proof) throws -> Method.Answer { try call(method(proof)) }
    func ask(_ policy: Policy) throws -> Method.Answer {
      news.map(say)
      return try withProof(to: action, for: policy, attempt)
    }
    return try options.has("with") ? ask(.owner) : unasked(attempt, else: ask)
  }

  /// Runs `attempt` with the method that `--with` names, or with each in turn until one is accepted. `request` is
  /// for a command that answers another's.
  package func withProof<Answer>(
    to action: String, byFinger: Bool = true, byTyping: Bool = true, byPasscode: Bool = true,
    answering request: Int? = nil,
    _ attempt: (Proof) throws -> Answer
  ) throws -> Answer {
    let method = options["with"]?.trimmed.lowercased()
    // A command that never takes a finger always needs a typed answer, and a script gives that as a line.
    let readsInput = !byFinger || ["passcode", "password"].contains(method)
    let prompt = PresencePrompt(self, to: action, readingInput: readsInput, answering: request)
    switch method {
    case "finger": return try prompt.byFinger(attempt)
    case "passcode": return try attempt(.passcode(prompt.require("Passcode").trimmed))
    case "password": return try attempt(.password(prompt.require("Password")))
    case .some: throw Refusal(.invalidInput, "--with takes finger, passcode or password")
    case nil where !byTyping: return try prompt.byFinger(attempt)
    case nil: return try prompt.byAny(finger: byFinger, passcode: byPasscode, attempt)
    }
  }

  /// What is typed while a finger is awaited may be a passcode, and must not reach the screen or the shell.
  package func discardingTyping<Answer>(_ body: () throws -> Answer) throws -> Answer {
    try keyboard?.discardingInput(body) ?? body()
  }
}
