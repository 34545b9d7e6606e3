/// A request for a finger. If the password can be typed meanwhile, it outlasts a restart of the daemon.
final class FingerRequest {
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
  private var end: Int64
  private var triesLeft: UInt8
  private var wait: Question.Wait
  /// When the daemon last spoke. One that never has is not waited for.
  private var lastHeard: Int64?
  private var retryTime: Int64?

  init(for login: Login, besidePassword: Bool, asking kind: Question.Kind = .finger) {
    self.login = login
    isBesidePassword = besidePassword
    end = login.settings.fingerDeadline(holdingUpPassword: !besidePassword)
    triesLeft = login.settings.tries
    wait = besidePassword && kind == .finger ? .untilUnlocked : .whileReaderIsThere
    ask(kind)
  }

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
    question.seconds = UInt16(exactly: max(1, (end - now() - 1) / 1000 + 1)) ?? 0
    question.wait = wait
    link = DaemonLink(folder: login.settings.runtime, asking: question)
  }

  /// The prompt has gone, so from now on the password waits for this request.
  func holdUpPassword() {
    isBesidePassword = false
    end = min(end, login.settings.fingerDeadline(holdingUpPassword: true))
  }

  /// The next thing that the person or the module must know, if there is one yet.
  func next() -> (reply: Reply, body: Text)? {
    if let retryTime, now() >= retryTime { ask() }
    while retryTime == nil, let (reply, body) = link == nil ? (.gone, []) : link?.next() {
      if reply != .gone { lastHeard = now() }
      switch reply {
      case .heartbeat: continue
      case .screenLocked:
        wait = .whileStillLocked
        continue
      case .gone:
        let absence = wait == .whileReaderIsThere ? Self.shortAbsence : Self.longAbsence
        guard isBesidePassword, let lastHeard, now() < lastHeard + absence else { return (.unavailable, []) }
        withdraw()
        retryTime = now() + Self.retryInterval
        continue
      case .cue: (cue, wasCued) = (body, true)
      case .waiting: cue = nil
      case .miss: triesLeft = max(2, triesLeft) - 1
      default: break
      }
      return (reply, body)
    }
    return now() < end ? nil : (.unavailable, [])
  }
}
