extension Login {
  /// One prompt, and the reader beside it: whichever comes first decides. Nil if the host cannot fork.
  func fingerOrAnswer(_ offer: Offer, _ request: FingerRequest) -> Outcome? {
    repeatingAfterStops(request) { race(offer, request, until: $0) }
  }

  private func race(_ offer: Offer, _ request: FingerRequest, until suspension: Suspension) -> Outcome? {
    var isPaused = offer.contains(.startsPaused) && !request.wasCued || request.isPaused
    func open() -> BackgroundPrompt? {
      BackgroundPrompt(
        prompt(for: offer, isRace: !isPaused), in: host, under: service, beside: request.link)
    }
    var background = open()
    guard background != nil else { return nil }
    let interruption = Interruption(under: service)
    var isListening = true
    var isCueShown = !isPaused  // The prompt is the first cue.
    var emptyAnswers = 0
    while true {
      while isListening, let (reply, body) = request.next() {
        if reply == .stopped {
          request.ask()
          continue
        }
        if reply == .cue, isCueShown { continue }
        // A miss or a bad scan says to try again already. After a wait, the person needs a new cue.
        if [.cue, .waiting, .paused].contains(reply) { isCueShown = reply == .cue }
        let message = reply == .unavailable ? Self.readerStopped : body
        if !message.isEmpty { background?.terminal.endLine() }
        tell(reply, message, isPrompting: true, followsTouch: true)
        guard let outcome = outcome(of: reply, to: request) else { continue }
        if outcome == .verified { return outcome }
        request.withdraw()
        isListening = false  // The prompt stays: half a password may be typed at it.
      }
      let typing = background?.socket ?? -1
      // The daemon before the prompt, so that a finger which has been accepted is not thrown away.
      let ready = firstReadable(
        of: [interruption.descriptor, request.socket, typing, suspension.descriptor],
        until: isListening ? request.deadline : nil)
      if ready == interruption.descriptor { return .abandoned }
      if ready == suspension.descriptor { return .stopped }
      guard ready == typing, let ending = background?.ending() else { continue }
      guard case .asked(let answer) = ending else { return .unavailable }
      let canAskAgain =
        agent.map { !$0.isOnTerminal } ?? (background?.terminal.exists == true && !service.repeatsItsAnswer)
      background = nil
      guard answer?.count == 0, isListening else {
        request.withdraw()
        return submit(answer, given: offer)
      }
      // Enter alone is not a password. A person is asked again; a script or a locker has nothing more to type.
      emptyAnswers += 1
      request.pick()
      isPaused = false
      if canAskAgain, emptyAnswers < 10 { background = open() }
      guard background == nil else { continue }
      request.holdUpPassword()
      if agent != nil, let cue = request.cue { tell(.cue, cue) }
      return follow(request, until: suspension)
    }
  }
}
