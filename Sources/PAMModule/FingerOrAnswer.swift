extension Login {
  /// One prompt, and the reader beside it: whichever comes first decides. Nil if the host cannot fork.
  func fingerOrAnswer(_ offer: Offer, over link: inout DaemonLink?) -> Outcome? {
    while true {
      let suspension = Suspension()
      let outcome = race(offer, over: &link, until: suspension)
      // The prompt has gone and the reader is free, so a host that is to stop can do so now.
      suspension.allow(releasingLocks: isSudo)
      if outcome != .stopped { return outcome }
    }
  }

  private func race(_ offer: Offer, over open: inout DaemonLink?, until suspension: Suspension) -> Outcome? {
    var background = BackgroundPrompt(prompt(for: offer), in: host, beside: open)
    guard background != nil else { return nil }
    let interruption = Interruption()
    var link = open.take() ?? ask(.finger)
    var isCueShown = true  // The prompt is the first cue.
    var emptyAnswers = 0
    while true {
      while let (reply, message) = link?.next() {
        if reply == .stopped {
          link = ask(.finger)
          continue
        }
        if reply == .cue, isCueShown { continue }
        // A miss or a bad scan says to try again already. After a wait, the person needs a new cue.
        if reply == .cue || reply == .waiting { isCueShown = reply == .cue }
        if !message.isEmpty { background?.terminal.endLine() }
        guard let outcome = relay(reply, message) else { continue }
        if outcome == .verified || background == nil { return outcome }
        link = nil  // The prompt stays: half a password may be typed at it.
      }
      let typed = background?.socket ?? -1
      // The daemon before the prompt, so that a finger which has been accepted is not thrown away.
      let ready = firstReadable(
        of: [interruption.descriptor, link?.socket ?? -1, typed, suspension.descriptor], until: link?.deadline
      )
      if ready == interruption.descriptor { return .interrupted }
      if ready == suspension.descriptor { return .stopped }
      guard ready == typed else { continue }
      let answer = background?.answer()
      // Enter alone is not a password. A person is asked again; a locker has nothing more to type.
      let canAskAgain =
        service == text("polkit-1") || background?.terminal.exists == true && service != text("swaylock")
      background = nil
      guard answer?.count == 0, link != nil else {
        link = nil
        return submit(answer, given: offer)
      }
      emptyAnswers += 1
      if canAskAgain, emptyAnswers < 10 {
        background = BackgroundPrompt(prompt(for: offer), in: host, beside: link)
      }
    }
  }
}
