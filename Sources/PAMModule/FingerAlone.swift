extension Login {
  /// How long a reader may take to start listening while the password waits behind this module.
  private static let readerPatience: Int64 = 1800

  /// Waits for a finger, with no prompt.
  func fingerAlone(_ request: FingerRequest) -> Outcome {
    repeatingAfterStops(request) { follow(request, until: $0) } ?? .unavailable
  }

  /// Runs `attempt` with Ctrl-Z held back, and again each time that the host has been stopped and resumed.
  func repeatingAfterStops(_ request: FingerRequest, _ attempt: (Suspension) -> Outcome?) -> Outcome? {
    while true {
      let suspension = Suspension()
      let outcome = attempt(suspension)
      request.withdraw()
      // The prompt has gone and the reader is free, so a host that is to stop can do so now.
      suspension.allow(releasingLocks: service.isSudo)
      if outcome != .stopped { return outcome }
      request.ask()
    }
  }

  func follow(_ request: FingerRequest, until suspension: Suspension) -> Outcome {
    var readerDeadline = request.isBesidePassword || request.wasCued ? .max : now() + Self.readerPatience
    var interruption = request.wasCued ? Interruption(under: service) : nil
    while true {
      guard let (reply, message) = request.next() else {
        guard now() < readerDeadline else { return .unavailable }
        let interrupted = interruption?.descriptor ?? -1
        let ready = firstReadable(
          of: [request.socket, interrupted, suspension.descriptor],
          until: min(request.deadline, readerDeadline))
        if ready == interrupted { return .abandoned }
        if ready == suspension.descriptor { return .stopped }
        continue
      }
      // There is no prompt at which to pick it.
      if reply == .paused { return .unavailable }
      tell(reply, message, followsTouch: request.wasCued)
      if let outcome = outcome(of: reply, to: request) { return outcome }
      if reply == .cue || reply == .waiting { readerDeadline = .max }
      interruption = interruption ?? Interruption(under: service)
    }
  }

  /// Nil unless the reply is final.
  func outcome(of reply: Reply, to request: FingerRequest) -> Outcome? {
    switch reply {
    case .heartbeat, .screenLocked, .cue, .waiting, .paused, .advice, .miss: nil
    case .verified: admit(with: request.link?.keyringPassword)
    case .exhausted: .exhausted
    case .stopped: .stopped
    case .unavailable, .offer, .gone: .unavailable
    }
  }
}
