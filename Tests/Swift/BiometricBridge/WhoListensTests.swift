import BiodBiometricBridge
import Testing

/// The rules, with a clock that only the test moves.
struct Scene {
  static let dialog = Claimant.Place.dialog(user: "alice", subject: "ssh")
  static let otherItem = Claimant.Place.dialog(user: "alice", subject: "git")

  var rules = WhoListens()
  var now = ContinuousClock.now
  private(set) var claimants: [Claimant] = []

  @discardableResult
  mutating func ask(at place: Claimant.Place, _ start: Claimant.Start = .newcomer, uid: UInt32 = 1) -> Int {
    let (id, isTimed) = (claimants.count, ![.lockScreen, .enrolment, .busClient].contains(place))
    let claimant = Claimant(
      id: id, name: "\(id)", uid: uid, place: place, start: start,
      listeningTime: isTimed ? .seconds(30) : nil,
      patience: .none)
    claimants.append(claimant)
    send(.arrived(claimant))
    return id
  }

  mutating func send(_ event: WhoListens.Event) { rules.handle(event, at: now) }

  mutating func wait(seconds: Double) {
    now += .seconds(seconds)
    send(.timePassed)
  }

  subscript(id: Int) -> WhoListens.State? { rules[id] }

  func isPaused(_ id: Int) -> Bool { if case .paused = rules[id] { true } else { false } }
}

@Suite struct WhoListensTests {
  private static let unpickable: [Claimant.Place] = [
    .polkitDialog, .busClient, .fingerStack(mayBeLockScreen: false),
  ]
  private static let locked = WhoListens.Event.seatChanged(WhoListens.Seat(isLocked: true, usersAway: []))

  @Test(arguments: unpickable + [.prompt, Scene.dialog, .lockScreen, .enrolment])
  func aRequestThatIsAloneListensAtOnce(place: Claimant.Place) {
    var scene = Scene()
    let id = scene.ask(at: place)
    #expect(scene[id] == .listening)
  }

  @Test func twoPlacesBothPauseUntilOneIsPicked() {
    var scene = Scene()
    let (first, second) = (scene.ask(at: .prompt), scene.ask(at: Scene.dialog))
    #expect(scene[first] == .paused(.otherRequest("1")) && scene[second] == .paused(.otherRequest("0")))
    scene.send(.picked(second))
    #expect(scene.isPaused(first) && scene[second] == .listening)
    scene.send(.picked(first))
    #expect(scene[first] == .listening && scene.isPaused(second))
    scene.send(.left(first, .fingerFailed))
    scene.wait(seconds: 60)
    #expect(scene.isPaused(second))
  }

  @Test(arguments: [Claimant.Place.prompt, .busClient])
  func aNewcomerGainsNothingByAskingAgainWithinFiveSeconds(place: Claimant.Place) {
    var scene = Scene()
    let (first, newcomer) = (scene.ask(at: place), scene.ask(at: Scene.dialog))
    if !place.canPause { scene.send(.left(first, .fingerFailed)) }
    scene.send(.left(newcomer, .withdrawn))
    scene.wait(seconds: 4.9)
    let early = scene.ask(at: Scene.dialog)
    #expect(scene.isPaused(early))
    scene.send(.left(early, .withdrawn))
    scene.wait(seconds: 0.2)
    let late = scene.ask(at: Scene.dialog)
    #expect(scene[late] == .listening)
  }

  @Test(arguments: unpickable, [false, true])
  func aNewcomerThatCannotBePickedListensAfterTwoSecondsWithNoTouch(place: Claimant.Place, isTouched: Bool) {
    var scene = Scene()
    let (sudo, newcomer) = (scene.ask(at: .prompt), scene.ask(at: place))
    scene.wait(seconds: 1.9)
    #expect(scene.isPaused(sudo) && scene[newcomer] == .soon)
    if isTouched { scene.send(.touched) }
    scene.wait(seconds: 0.2)
    #expect(scene[newcomer] == (isTouched ? .paused(.earlyTouch) : .listening))
  }

  @Test func polkitsDialogCountsForAsLongAsItIsOpenSinceItCannotSayThatItIsPaused() {
    var scene = Scene()
    let polkit = scene.ask(at: .polkitDialog)
    scene.wait(seconds: 600)
    let newcomers = (Self.unpickable + [Scene.dialog]).map { scene.ask(at: $0) }
    #expect(scene[polkit] == .paused(.time) && newcomers.allSatisfy(scene.isPaused))
  }

  @Test func polkitsDialogDoesNotCountInASessionThatWasSwitchedAwayFrom() {
    var scene = Scene()
    scene.ask(at: .polkitDialog, uid: 1)
    scene.send(.seatChanged(WhoListens.Seat(isLocked: false, usersAway: [1])))
    let others = scene.ask(at: .polkitDialog, uid: 2)
    #expect(scene[others] == .listening)
  }

  @Test(arguments: [WhoListens.Event.personLeft, .slept, .lockScreenAsked, locked])
  func aRequestPausesWhenThePersonMayHaveLeft(event: WhoListens.Event) {
    var scene = Scene()
    let line = [scene.ask(at: Scene.dialog), scene.ask(at: Scene.dialog)]
    scene.send(event)
    scene.send(.seatChanged(WhoListens.Seat(isLocked: false, usersAway: [])))
    #expect(line.allSatisfy(scene.isPaused))
    let next = scene.ask(at: .prompt)
    #expect(scene[next] == .listening)
  }

  @Test func aPickGivesThirtySecondsAfresh() {
    var scene = Scene()
    let sudo = scene.ask(at: .prompt)
    scene.wait(seconds: 29)
    scene.send(.picked(sudo))
    scene.wait(seconds: 29)
    #expect(scene[sudo] == .listening)
    scene.wait(seconds: 1)
    #expect(scene[sudo] == .paused(.time))
  }

  @Test func theDialogGoesOnAtOnceOnlyAfterAYesForTheSameProgramAndItem() {
    var scene = Scene()
    let line = [Scene.dialog, Scene.dialog, Scene.dialog, Scene.otherItem, Scene.otherItem].map {
      scene.ask(at: $0)
    }
    #expect(line.map { scene[$0] } == [.listening, .inLine, .inLine, .inLine, .inLine])
    scene.send(.left(line[0], .approved))
    #expect(scene[line[1]] == .listening)
    scene.send(.left(line[1], .withdrawn))
    #expect(scene[line[2]] == .soon)
    scene.wait(seconds: 2)
    scene.send(.left(line[2], .approved))
    #expect(scene[line[3]] == .soon)
    scene.wait(seconds: 2)
    scene.send(.left(line[3], .fingerFailed))
    #expect(scene[line[4]] == .paused(.fingerFailed))
  }

  @Test func aLockScreenTakesTheReaderAndNothingPausesIt() {
    var scene = Scene()
    let (enrolment, locker) = (scene.ask(at: .enrolment), scene.ask(at: .lockScreen))
    let sudo = scene.ask(at: .prompt, .picked)
    for event in [WhoListens.Event.personLeft, .slept, Self.locked, .picked(sudo)] { scene.send(event) }
    scene.wait(seconds: 86400)
    #expect(scene[locker] == .listening && scene.isPaused(enrolment) && scene.isPaused(sudo))
  }

  @Test func aClientOnTheBusOutlastsTimeAndSleepButNotALock() {
    var scene = Scene()
    let client = scene.ask(at: .busClient)
    scene.send(.slept)
    scene.wait(seconds: 3600)
    #expect(scene[client] == .listening)
    scene.send(.personLeft)
    #expect(scene.isPaused(client))
  }

  @Test func othersWaitPausedForAnEnrolment() {
    var scene = Scene()
    let enrolment = scene.ask(at: .enrolment)
    let others = [scene.ask(at: .prompt), scene.ask(at: .polkitDialog), scene.ask(at: .enrolment)]
    scene.send(.picked(others[0]))
    #expect(scene[enrolment] == .listening && others.allSatisfy { scene[$0] == .paused(.enrolment) })
  }

  @Test func fprintdsStackIsServedAtALockedSeatUnlessAKnownLockScreenAsks() {
    var scene = Scene()
    let forgotten = scene.ask(at: .fingerStack(mayBeLockScreen: true))
    scene.wait(seconds: 3)
    for event in [.personLeft, Self.locked] { scene.send(event) }
    let (other, stack) = (
      scene.ask(at: .fingerStack(mayBeLockScreen: false)), scene.ask(at: .fingerStack(mayBeLockScreen: true))
    )
    #expect(scene.isPaused(forgotten) && scene.isPaused(other) && scene[stack] == .listening)
    scene.ask(at: .lockScreen)
    let late = scene.ask(at: .fingerStack(mayBeLockScreen: true))
    #expect(scene.isPaused(stack) && scene.isPaused(late))
  }
}
