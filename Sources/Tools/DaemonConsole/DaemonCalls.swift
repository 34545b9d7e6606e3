import BiodConsole
import BiodKit
import BiodPosix

// Calling the daemon from a command.
extension Invocation {
  package var daemon: Biod {
    var biod = Biod()
    biod.onProgress = { Self.show($0, on: ProgressDisplay()) }
    biod.meanwhile = { try FingerPrompt.open?.listen(beside: $0, for: $1) }
    return biod
  }

  package var isDaemonRunning: Bool { (try? call(GetStatus(user: nil))) != nil }

  /// Calls the daemon, and shows its progress on standard error meanwhile.
  @discardableResult
  package func call<Method: VarlinkMethod>(_ method: Method, with file: Descriptor? = nil) throws
    -> Method.Answer
  {
    let display = ProgressDisplay()
    defer { display.finish() }
    return try daemon.callBlocking(method, with: file) { Self.show($0, on: display) }
  }

  private static func show(_ news: RequestProgress, on display: ProgressDisplay) {
    if let prompt = FingerPrompt.open { return prompt.show(news) }
    display.show(news.message, done: news.done, of: news.total)
  }

  package func finger(named name: String) throws -> Finger {
    guard let finger = Finger(typed: name) else {
      throw Refusal(
        .invalidInput,
        "\(name.prefix(40)) is not a finger. Say left or right, and thumb, index, middle, ring or little: right-index."
      )
    }
    return finger
  }

  /// The password that a change takes, or nil for root.
  package func passwordForChange(_ status: Status) throws -> String? {
    status.changesNeedPassword ? try requireSecret("Password for \(status.user)") : nil
  }

  /// Runs `attempt`, and if that would invalidate items, names them and asks before running it again.
  package func invalidating<Answer>(_ attempt: (_ isAllowed: Bool) throws -> Answer) throws -> Answer {
    do { return try attempt(false) } catch let refusal as Refusal where refusal.kind == .wouldInvalidate {
      if options.has("yes") { say(refusal.description) }
      try confirm("\(refusal) Go on?")
      return try attempt(true)
    }
  }

  /// The same for a change of fingers. The daemon asks for the password last, once nothing else stands in the way.
  package func changingFingers<Answer>(
    of status: Status, _ attempt: (_ password: String?, _ invalidate: Bool) throws -> Answer
  ) throws -> Answer {
    try invalidating { invalidate in
      do { return try attempt(nil, invalidate) } catch let refusal as Refusal
        where refusal.kind == .passwordRequired
      {
        return try attempt(passwordForChange(status), invalidate)
      }
    }
  }
}

extension Invocation {
  /// In order of name.
  package func secrets(startingWith prefix: String) throws -> [SecretInfo] {
    var page = try call(ListSecrets(user: user, prefix: prefix, after: nil))
    var secrets = page.secrets
    while let next = page.next {
      page = try call(ListSecrets(user: user, prefix: prefix, after: next))
      secrets += page.secrets
    }
    return secrets
  }
}
