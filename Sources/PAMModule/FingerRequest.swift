/// A request for a finger. If the password can be typed meanwhile, it outlasts a restart of the daemon.
final class FingerRequest {
  enum Shown {
    case besidePrompt, afterEnter, alone
  }

  /// How long the daemon may stay away, in milliseconds: from a lock screen, and from a prompt.
  private static let longAbsence: Int64 = 120_000
  private static let shortAbsence: Int64 = 5000
  private static let retryInterval: Int64 = 200

  private(set) var link: DaemonLink?
  private(set) var isBesidePassword: Bool
  /// The daemon's last cue, while the reader listens.
  private(set) var cue: Text?
  private(set) var wasCued = false
  private let login: Login
  /// For how long it waits while the password waits for it, in milliseconds.
  private let usualTime: Int64
  private var end: Int64 = .max
  private var triesLeft: UInt8
  private var facts: Question.Facts = []
  /// When the daemon last spoke. One that never has is not waited for.
  private var lastHeard: Int64?
  private var retryTime: Int64?

  init(for login: Login, shown: Shown) {
    (self.login, triesLeft) = (login, login.settings.tries)
    isBesidePassword = shown == .besidePrompt || shown == .alone && login.service.hasPasswordBeside
    // Enter is often pressed only to wake the screen, and the password follows.
    usualTime = shown == .afterEnter ? 10_000 : 30_000
    switch shown {
    case .besidePrompt: facts = login.host.hasHadAnswer ? [.hasPrompt, .isPicked] : .hasPrompt
    case .afterEnter: facts = .isPicked
    case .alone: facts = isBesidePassword ? .waitsForUnlock : []
    }
    if shown != .besidePrompt { startClock() }
    ask(shown == .besidePrompt ? .offerThenFinger : .finger)
  }

  var isPaused: Bool { facts.contains(.wasPaused) }

  /// Readable when there is news, or -1.
  var socket: Int32 { link?.socket ?? -1 }

  /// When to call `next` even if there is none.
  var deadline: Int64 { min(end, link?.deadline ?? retryTime ?? 0) }

  /// Frees the reader. `ask` takes the request up again.
  func withdraw() { (link, retryTime, cue) = (nil, nil, nil) }

  func ask(_ kind: Question.Kind = .finger) {
    withdraw()
    var question = login.question(kind)
    question.tries = triesLeft
    // Beside a prompt the time is for listening, and the request stays when it is over.
    let time =
      end == .max ? login.settings.timeout : (end - now()) * (hasTimeForEachTry ? Int64(triesLeft) : 1)
    question.seconds = time.map { UInt16(clamping: max(1, ($0 + 999) / 1000)) } ?? 0
    question.facts.formUnion(facts)
    facts.remove(.isPicked)
    link = DaemonLink(folder: login.settings.runtime, asking: question)
  }

  /// The person has pressed Enter.
  func pick() {
    guard link != nil else { return facts = facts.subtracting(.wasPaused).union(.isPicked) }
    _ = login.ask(.pick)?.outcome()
  }

  /// The prompt has gone, so from now on the password waits for this request.
  func holdUpPassword() {
    isBesidePassword = false
    startClock()
  }

  /// The next thing that the person or the module must know, if there is one yet.
  func next() -> (reply: Reply, body: Text)? {
    if let retryTime, now() >= retryTime { ask() }
    while retryTime == nil, let (reply, body) = link == nil ? (.gone, []) : link?.next() {
      if reply != .gone { lastHeard = now() }
      switch reply {
      case .heartbeat: continue
      case .screenLocked:
        facts.insert(.wasScreenLocked)
        continue
      case .gone:
        let absence = facts.contains(.waitsForUnlock) ? Self.longAbsence : Self.shortAbsence
        guard isBesidePassword, let lastHeard, now() < lastHeard + absence else { return (.unavailable, []) }
        withdraw()
        retryTime = now() + Self.retryInterval
        continue
      case .cue: (cue, wasCued, facts) = (body, true, facts.subtracting(.wasPaused))
      case .waiting: cue = nil
      case .paused: (cue, facts) = (nil, facts.union(.wasPaused))
      case .miss:
        triesLeft = max(2, triesLeft) - 1
        if hasTimeForEachTry, end != .max { startClock() }
      default: break
      }
      return (reply, body)
    }
    return now() < end ? nil : (.unavailable, hasTimeForEachTry ? phrase("Verification timed out") : [])
  }

  /// As under pam_fprintd.
  private var hasTimeForEachTry: Bool { login.settings.isNamedFprintd && facts.isDisjoint(with: .hasPrompt) }

  /// With no `timeout`, only a wait that holds up the password has an end.
  private func startClock() {
    if let time = login.settings.timeout ?? (isBesidePassword ? nil : usualTime) { end = now() + time }
  }
}
