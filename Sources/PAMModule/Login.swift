/// One call of `pam_sm_authenticate`. The only way to `verified` is the daemon's `verified` frame.
struct Login {
  enum Outcome {
    case verified, exhausted, unavailable, ignored, unanswered, interrupted
    /// The host was stopped, or is about to be. Whoever gets this asks again.
    case stopped
  }

  /// How long a reader may take to start listening while the password waits behind this module.
  private static let readerPatience: Int64 = 1800
  /// `unlock` is often the second line of ours in a stack, and both must fit in two seconds.
  private static let unlockPatience: Int64 = 400

  let host: Host
  let service: Text
  let user: Text
  let settings: ModuleArguments

  init(host: Host, arguments: [Text]) {
    self.host = host
    service = host.service
    user = host.user
    settings = ModuleArguments(arguments, service: service, complain: host.log)
  }

  var isSudo: Bool { service.isAmong("sudo sudo-i") }

  func run() -> Outcome {
    // The daemon checks passwords under this service, and nothing else may stand in for one.
    if service == text("biod") { return .ignored }
    if settings.mode == .unlock { return unlock() }
    // Display managers name the local machine as the remote host.
    let isLocal = host.remoteHost.isEmpty || host.remoteHost == text("localhost") && service != text("sshd")
    guard isLocal, !user.isEmpty else { return .unavailable }
    switch settings.mode {
    case .finger:
      var link: DaemonLink?
      return fingerAlone(over: &link)
    case .either: return either()
    case .passcode, .unlock: return passcode(ask(.offer)?.offer() ?? [])
    }
  }

  func ask(_ kind: Question.Kind, secret: Answer? = nil, patience: Int64 = DaemonLink.patience) -> DaemonLink?
  {
    var question = Question(kind, user: user, service: service)
    question.tries = settings.tries
    question.seconds = settings.seconds
    return DaemonLink(folder: settings.runtime, asking: question, secret: secret, patience: patience)
  }

  /// Passes on news of the reader. Returns the outcome if the reply was final.
  func relay(_ reply: Reply, _ message: Text) -> Outcome? {
    switch reply {
    case .heartbeat: break
    case .cue, .waiting, .advice: host.inform(message)
    case .miss, .exhausted: host.warn(message)
    case .verified: return .verified
    case .stopped: return .stopped
    case .unavailable, .offer: return .unavailable
    }
    return reply == .exhausted ? .exhausted : nil
  }

  /// Six digits are tried as the passcode. Whatever is not accepted is left for the next module.
  func submit(_ answer: Answer?, given offer: Offer) -> Outcome {
    guard let answer else { return .unanswered }
    if offer.contains(.passcode), answer.isSixDigits,
      let (reply, message) = ask(.passcode, secret: answer)?.outcome(),
      relay(reply, message) == .verified
    {
      return .verified
    }
    host.leave(password: answer)
    return .unavailable
  }

  func prompt(for offer: Offer) -> Text {
    let ways =
      !offer.contains(.finger)
      ? text("Passcode") : offer.contains(.passcode) ? text("Finger, passcode") : text("Finger")
    // A lock screen shows whose it is. In a terminal, this says who is asking, and for whom.
    guard settings.mode == .either else { return ways + text(" or password: ") }
    return text("[") + service + text("] ") + ways + text(" or password for ") + user + text(": ")
  }

  /// `link` is a request for a finger that is open already, if there is one.
  private func fingerAlone(over link: inout DaemonLink?) -> Outcome {
    while true {
      let suspension = Suspension()
      let outcome = (link.take() ?? ask(.finger)).map { follow($0, until: suspension) } ?? .unavailable
      suspension.allow(releasingLocks: isSudo)
      if outcome != .stopped { return outcome }
    }
  }

  /// Waits for a finger, with no prompt.
  private func follow(_ link: DaemonLink, until suspension: Suspension) -> Outcome {
    var readerDeadline = settings.hasPasswordBeside ? .max : now() + Self.readerPatience
    var interruption: Interruption?
    while true {
      guard let (reply, message) = link.next() else {
        guard now() < readerDeadline else { return .unavailable }
        let interrupted = interruption?.descriptor ?? -1
        let ready = firstReadable(
          of: [link.socket, interrupted, suspension.descriptor], until: min(link.deadline, readerDeadline))
        if ready == interrupted { return .interrupted }
        if ready == suspension.descriptor { return .stopped }
        continue
      }
      if let outcome = relay(reply, message) { return outcome }
      if reply == .cue || reply == .waiting { readerDeadline = .max }
      interruption = interruption ?? Interruption()
    }
  }

  /// A finger or a typed answer, whichever comes first. A host that cannot fork is asked for them in turn.
  private func either() -> Outcome {
    var link = ask(.offerThenFinger)
    let offer = link?.offer() ?? []
    var outcome = Outcome.unavailable
    if offer.contains(.fingersLocked) {
      host.warn(text("Fingers are locked after five wrong tries."))
      outcome = .exhausted
    } else if offer.contains(.finger) {
      if !host.hasThreads, let outcome = fingerOrAnswer(offer, over: &link) { return outcome }
      outcome = fingerAlone(over: &link)
      if outcome == .verified || outcome == .interrupted { return outcome }
    }
    link = nil
    return offer.contains(.passcode) ? passcode(offer) : outcome
  }

  private func passcode(_ offer: Offer) -> Outcome {
    offer.contains(.passcode) ? submit(host.ask(prompt(for: .passcode)), given: offer) : .unavailable
  }

  private func unlock() -> Outcome {
    if let password = host.password,
      ask(.offer, patience: Self.unlockPatience)?.offer().contains(.unlock) == true
    {
      _ = ask(.unlock, secret: password, patience: Self.unlockPatience)?.outcome()
    }
    return .ignored
  }
}
