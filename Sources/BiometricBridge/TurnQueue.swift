import BiodEventLoop

/// Gives the readers to the turn that `WhoListens` names. One turn holds them all, so one touch can answer only one
/// request.
@Loop package final class TurnQueue {
  private(set) var holder: Turn?
  private var rules = WhoListens()
  private var turns: [Turn] = []
  private var timer: Watch?
  private let changes: Condition

  init(changes: Condition) { self.changes = changes }

  package func handle(_ event: WhoListens.Event) {
    rules.handle(event, at: .now)
    timer.take()?.cancel()
    // The timer counts whole milliseconds.
    timer = rules.nextChange.map {
      Watch(every: $0 - .now + .milliseconds(1)) { [self] in handle(.timePassed) }
    }
    var picked: Int?
    if case .picked(let id) = event { picked = id }
    // Each place learns that it has lost the reader before another can get it.
    for turn in turns {
      guard let id = turn.claimant?.id, let state = rules[id], state != turn.state || id == picked else {
        continue
      }
      turn.enter(state, behind: rules.front?.name)
    }
    advance()
  }

  /// Whether a request that arrived now would be paused at once.
  package func wouldPause(_ claimant: Claimant) -> Bool {
    var trial = rules
    trial.handle(.arrived(claimant), at: .now)
    return if case .paused = trial[claimant.id] { true } else { false }
  }

  /// Returns once no turn that has ended is still letting go of a reader.
  package func waitUntilSettled() async throws {
    try await changes.wait { holder.map { holder in turns.contains { $0 === holder } } ?? true }
  }

  func join(_ turn: Turn) {
    turns.append(turn)
    guard let claimant = turn.claimant else { return advance() }
    // Nobody is looking at a program that has been stopped.
    if let front = rules.front, turns.contains(where: { $0.claimant?.id == front.id && $0.isCallerStopped() })
    {
      turns.first { $0.claimant?.id == front.id }?.enter(nil, behind: nil)
      rules.handle(.left(front.id, .withdrawn), at: .now)
    }
    handle(.arrived(claimant))
  }

  func leave(_ turn: Turn, _ ending: WhoListens.Ending) {
    turns.removeAll { $0 === turn }
    if let id = turn.claimant?.id { handle(.left(id, ending)) } else { advance() }
  }

  /// Whoever is in line at a touch must not be approved by that same finger.
  func noteTouch(by turn: Turn) { for other in turns where other !== turn { other.mustSeeLift = true } }

  func noteContact() { if holder?.state == .soon { handle(.touched) } }

  private func advance() {
    if let holder, holder !== next {
      holder.letGo { [self] fingerIsResting in
        self.holder = nil
        if fingerIsResting { noteTouch(by: holder) }
        advance()
      }
    } else {
      holder = next
    }
    changes.broadcast()
  }

  /// Work on a chip takes no touch and only a moment, so it borrows the readers from any ordinary request.
  private var next: Turn? {
    let front = rules.front.flatMap { front in turns.first { $0.claimant?.id == front.id } }
    return [.lockScreen, .enrolment].contains(front?.claimant?.place)
      ? front : turns.first { $0.claimant == nil } ?? front
  }
}
