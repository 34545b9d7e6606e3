/// One call of `pam_sm_authenticate`. The only way to `verified` is the daemon's `verified` frame.
struct Login {
  enum Outcome {
    case verified, exhausted, unavailable, ignored
    /// The prompt had no answer, as after Ctrl-D or Cancel, or a signal asks the host to end.
    case abandoned
    /// The host was stopped, or is about to be. Whoever gets this asks again.
    case stopped
  }

  /// `unlock` is often the second line of ours in a stack, and both must fit in two seconds.
  private static let unlockPatience: Int64 = 400

  let host: Host
  let service: Service
  let user: Text
  let settings: ModuleArguments
  let agent: PolkitAgent?

  init(host: Host, arguments: [Text]) {
    self.host = host
    service = Service(name: host.service)
    user = host.user
    settings = ModuleArguments(
      arguments, service: service, isNamedFprintd: Host.isModuleNamed("pam_fprintd.so"), complain: host.log)
    agent = service.isPolkit ? PolkitAgent() : nil
  }

  func run() -> Outcome {
    if service.isDaemonsOwn { return .ignored }
    if settings.mode == .unlock { return sendPassword(as: .password, if: [.unlock, .keyring]) }
    PasscodeFilter.remove(from: host)
    host.isPasswordTheKeyrings = false
    // Display managers name the local machine as the remote host.
    let isLocal =
      host.remoteHost.isEmpty || host.remoteHost == text("localhost") && service.name != text("sshd")
    guard isLocal, !user.isEmpty else { return .unavailable }
    switch settings.mode {
    case .either where !host.hasThreads: return either()
    case .prompt where settings.isUnnamed && settings.isNamedFprintd: return asFprintd()
    case .either, .prompt: return promptFirst(offer(on: ask(.offer)))
    case .finger: return fingerAlone(FingerRequest(for: self, shown: .alone))
    case .passcode, .unlock: return passcode(offer(on: ask(.offer)), otherwise: .unavailable)
    }
  }

  /// Gives the daemon the password that another module has checked or set, if it has one of these uses for it.
  func sendPassword(as kind: Question.Kind, if uses: Offer) -> Outcome {
    // The keyring's copy says nothing of what the person knows, and must not end the passcode's lockout.
    if !host.isPasswordTheKeyrings, let password = host.password, password.count > 0,
      ask(.offer, patience: Self.unlockPatience)?.offer().isDisjoint(with: uses) == false
    {
      _ = ask(kind, secret: password, patience: kind == .password ? Self.unlockPatience : nil)?.outcome()
    }
    return .ignored
  }

  func question(_ kind: Question.Kind) -> Question {
    var question = Question(kind, user: user, service: service.name)
    question.seconds = 30
    if settings.isUnnamed {
      question.facts = settings.isNamedFprintd ? [.isUnnamed, .isFprintds] : .isUnnamed
    }
    if let agent, agent.isOnSocket { (question.agentPID, question.agentUID) = (agent.pid, agent.uid) }
    return question
  }

  /// Six digits are tried as the passcode. Whatever is not accepted is left for the next module.
  func submit(_ answer: Answer?, given offer: Offer) -> Outcome {
    guard let answer else { return .abandoned }
    host.hasHadAnswer = true
    if offer.contains(.passcode), answer.isSixDigits, let link = ask(.passcode, secret: answer) {
      let (reply, message) = link.outcome()
      if reply == .verified {
        if settings.mode != .either { PasscodeFilter.hide(answer, in: host) }
        return admit(with: link.keyringPassword)
      }
      tell(reply, message)
    }
    host.leave(password: answer)
    return .unavailable
  }

  /// Only for the daemon's `verified` frame.
  func admit(with keyringPassword: Answer?) -> Outcome {
    if let keyringPassword { host.leave(password: keyringPassword) } else { host.keepKWalletFromAsking() }
    host.isPasswordTheKeyrings = keyringPassword != nil
    return .verified
  }

  func ask(_ kind: Question.Kind, secret: Answer? = nil, patience: Int64? = nil) -> DaemonLink? {
    DaemonLink(folder: settings.runtime, asking: question(kind), secret: secret, patience: patience)
  }

  private func offer(on link: DaemonLink?) -> Offer {
    (link?.offer() ?? []).subtracting(settings.takesPasscode ? [] : .passcode)
  }

  /// Nothing may answer a prompt in a stack that was written for pam_fprintd, unless its service is known to.
  private func asFprintd() -> Outcome {
    let offer = offer(on: ask(.offer))
    if offer.contains(.listedService) { return promptFirst(offer) }
    return offer.isDisjoint(with: [.finger, .fingersLocked])
      ? .unavailable : fingerAlone(FingerRequest(for: self, shown: .alone))
  }

  /// A finger or a typed answer, whichever comes first.
  private func either() -> Outcome {
    let request = FingerRequest(for: self, shown: .besidePrompt)
    let offer = offer(on: request.link)
    if offer.contains(.finger), let outcome = fingerOrAnswer(offer, request) { return outcome }
    request.withdraw()
    return promptFirst(offer)
  }

  /// No password waits for the reader: only an empty answer goes on to the finger.
  private func promptFirst(_ offer: Offer) -> Outcome {
    if offer.contains(.fingersLocked) {
      tell(.exhausted, phrase("Fingers are locked after five wrong tries."))
      return passcode(offer, otherwise: .exhausted)
    }
    if offer.isDisjoint(with: [.finger, .fingerOnceLidOpens]) {
      return passcode(offer, otherwise: .unavailable)
    }
    guard let answer = host.ask(prompt(for: offer)) else { return .abandoned }
    let isEnterAlone = service.needsSpaceForEnter ? answer.isBlank : answer.count == 0
    guard isEnterAlone else { return submit(answer, given: offer) }
    let request = FingerRequest(for: self, shown: .afterEnter)
    let outcome = fingerAlone(request)
    if outcome == .unavailable, request.wasCued { tell(.advice, Self.readerStopped) }
    if outcome == .verified || outcome == .abandoned || service.repeatsItsAnswer { return outcome }
    return passcode(offer, otherwise: outcome)
  }

  private func passcode(_ offer: Offer, otherwise outcome: Outcome) -> Outcome {
    offer.contains(.passcode)
      ? submit(host.ask(prompt(for: offer.subtracting(.finger))), given: offer) : outcome
  }
}
