import BiodBiometricBridge
import Testing

/// Random arrivals, touches, picks, misses, locks, sleeps and exits, judged by what each place has shown.
private struct Walk {
  private static let places: [Claimant.Place] = [
    .prompt, .prompt, Scene.dialog, Scene.dialog, Scene.otherItem, .dialog(user: "bob", subject: "ssh"),
    .polkitDialog,
    .busClient, .fingerStack(mayBeLockScreen: false), .fingerStack(mayBeLockScreen: true), .lockScreen,
    .enrolment,
  ]

  private var dice: Dice
  private var scene = Scene()
  /// What each place shows, and since when.
  private var shown: [Int: (state: WhoListens.State, since: ContinuousClock.Instant)] = [:]
  private var isLocked = false
  /// What the last step did.
  private var (picked, approved): (Int?, Int?)
  private(set) var (touches, resumptions) = (0, 0)

  init(seed: UInt64) { dice = Dice(seed: seed) }

  mutating func step() throws {
    (picked, approved) = (nil, nil)
    let some = shown.keys.sorted().randomElement(using: &dice)
    switch dice.number(below: 12) {
    case 0...2:
      let start = [Claimant.Start.picked, .paused].dropFirst(dice.number(below: 12)).first ?? .newcomer
      let id = scene.ask(
        at: Self.places[dice.number(below: Self.places.count)], start, uid: UInt32(dice.number(below: 2)))
      if start == .picked || scene.claimants[id].place == .enrolment { picked = id }
    case 3, 4: try touch()
    case 5:
      picked = some
      some.map { scene.send(.picked($0)) }
    case 6, 7:
      some.map { scene.send(dice.number(below: 8) == 0 ? .pickWithdrawn($0) : .left($0, .withdrawn)) }
    case 8, 9: scene.wait(seconds: [0.1, 1, 2, 4, 6, 31][dice.number(below: 6)])
    case 10: scene.send([.personLeft, .slept, .lockScreenAsked][dice.number(below: 3)])
    default:
      isLocked = dice.number(below: 3) == 0
      scene.send(
        .seatChanged(WhoListens.Seat(isLocked: isLocked, usersAway: dice.number(below: 4) == 0 ? [0] : [])))
    }
    try look()
    // Those that cannot pause give up the finger.
    for id in shown.keys.sorted() where scene.isPaused(id) && !scene.claimants[id].place.canPause {
      scene.send(.left(id, .fingerFailed))
      try look()
    }
  }

  private mutating func touch() throws {
    scene.send(.touched)
    guard let id = scene.rules.front?.id, scene[id] == .listening else { return }
    try #require(shown[id]?.state == .listening, "it was shown as listening before the touch")
    touches += 1
    // A miss with tries left changes nothing.
    guard let ending = [WhoListens.Ending.approved, .fingerFailed].dropFirst(dice.number(below: 3)).first
    else { return }
    if ending == .approved { approved = id }
    scene.send(.left(id, ending))
  }

  private mutating func look() throws {
    let (before, present) = (shown, scene.claimants.filter { scene[$0.id] != nil })
    try #require(
      present.count { [.listening, .soon].contains(scene[$0.id]) } <= 1, "at most one request listens")
    shown = [:]
    for claimant in present {
      let (id, state) = (claimant.id, try #require(scene[claimant.id]))
      shown[id] = state == before[id]?.state && id != picked ? before[id] : (state, scene.now)
      guard claimant.place != .lockScreen else { continue }
      if case .paused = before[id]?.state, !scene.isPaused(id) {
        try #require(id == picked, "a paused request listens again only after a pick")
        resumptions += 1
      }
      if state == .listening { try judge(listener: claimant, after: before) }
    }
  }

  private func judge(
    listener: Claimant, after before: [Int: (state: WhoListens.State, since: ContinuousClock.Instant)]
  ) throws {
    try #require(!isLocked || listener.place == .fingerStack(mayBeLockScreen: true), "the seat is not locked")
    let since = try #require(shown[listener.id]?.since)
    try #require(
      listener.listeningTime.map { scene.now < since + $0 } != false, "it has not outlasted its time")
    guard listener.id != picked else { return }
    switch before[listener.id] {
    case nil:
      try #require(
        !before.values.contains { [.listening, .soon].contains($0.state) }, "a newcomer takes nobody's touch")
    case (.soon, let since)?: try #require(since + .seconds(2) <= scene.now, "it was on show for two seconds")
    case (.inLine, _)?:
      try #require(approved.map { scene.claimants[$0].place } == listener.place, "nobody inherits the reader")
    default: break
    }
  }
}

@Suite struct WhoListensPropertyTests {
  @Test func aTouchGoesOnlyToARequestThatIsNotInDoubt() throws {
    var (touches, resumptions) = (0, 0)
    for seed in UInt64(0)..<3000 {
      var walk = Walk(seed: seed)
      for _ in 0..<30 { try walk.step() }
      (touches, resumptions) = (touches + walk.touches, resumptions + walk.resumptions)
    }
    #expect(touches > 1000 && resumptions > 300)
  }
}
