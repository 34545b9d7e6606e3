/// Decides which request a touch would approve. A touch carries no label, so it goes only to a request that is not
/// in doubt, and no request gets the reader because another has ended.
///
/// Events go in, and each request's state comes out. It does no I/O and reads no clock.
package struct WhoListens {
  package typealias Instant = ContinuousClock.Instant

  package enum State: Equatable, Sendable {
    case listening
    /// On show, and about to listen. A touch meanwhile approves nothing.
    case soon
    /// Behind another request in the same dialog, or behind another lock screen.
    case inLine
    /// It listens again only if the person picks it.
    case paused(Pause)
  }

  /// Why a request does not listen. It is the error of one that gives up the finger.
  package enum Pause: Error, Equatable, Sendable {
    case otherRequest(String)
    case time, personLeft, sleep, lockScreen, enrolment, earlyTouch, fingerFailed, pickWithdrawn, earlier
  }

  package enum Ending: Sendable {
    case approved, fingerFailed, withdrawn
  }

  package struct Seat: Equatable, Sendable {
    package let isLocked: Bool
    /// Users who have been switched away from.
    package let usersAway: Set<UInt32>

    package init(isLocked: Bool, usersAway: Set<UInt32>) {
      (self.isLocked, self.usersAway) = (isLocked, usersAway)
    }
  }

  package enum Event: Sendable {
    case arrived(Claimant)
    case picked(Int)
    /// Whoever picked it has stopped waiting for the finger.
    case pickWithdrawn(Int)
    case left(Int, Ending)
    case touched
    /// A session was locked, switched from or ended.
    case personLeft
    case slept
    /// For a password or a passcode too.
    case lockScreenAsked
    case seatChanged(Seat)
    case timePassed
  }

  private struct Entry {
    let claimant: Claimant
    let arrival: Instant
    var state: State
    /// When it stops listening, starts to listen or, if paused, stops counting as a request that asks.
    var until: Instant?

    var place: Claimant.Place { claimant.place }
    var hasReader: Bool { state == .listening || state == .soon }
    var isPaused: Bool { if case .paused = state { true } else { false } }
  }

  /// How long a request is on show before it listens unasked.
  package static let showTime: Duration = .seconds(2)
  /// How long a person may take to notice that a newcomer has paused what they were about to approve.
  package static let doubtTime: Duration = .seconds(5)

  /// Oldest first.
  private var entries: [Entry] = []
  /// The last request that a newcomer made give up the finger. It counts as if it had been paused.
  private var displaced: Entry?
  private var seat = Seat(isLocked: false, usersAway: [])

  package init() {}

  package subscript(id: Int) -> State? { entries.first { $0.claimant.id == id }?.state }

  /// The request that listens, or is about to.
  package var front: Claimant? { entries.first(where: \.hasReader)?.claimant }

  /// When to send `timePassed`.
  package var nextChange: Instant? { entries.first(where: \.hasReader)?.until }

  package mutating func handle(_ event: Event, at now: Instant) {
    passTime(to: now)
    switch event {
    case .arrived(let claimant): admit(claimant, at: now)
    case .picked(let id): pick(id, at: now)
    case .pickWithdrawn(let id): if front?.id == id, front?.place.canPause == true { pause(.pickWithdrawn) }
    case .left(let id, let ending): remove(id, ending, at: now)
    case .touched: pause(.earlyTouch) { $0.state == .soon && $0.place.cannotBePicked }
    // A locker may start its stack just before it tells logind.
    case .personLeft:
      pause(.personLeft) {
        $0.place != .fingerStack(mayBeLockScreen: true) || $0.arrival + Self.showTime < now
      }
    case .slept: pause(.sleep) { $0.place != .busClient }
    case .lockScreenAsked: pause(.lockScreen)
    case .seatChanged(let new):
      seat = new
      pause(.personLeft) { [self] in isShutOutBySeat($0.claimant) }
    case .timePassed: break
    }
    serveLockScreens()
  }

  private mutating func passTime(to now: Instant) {
    guard let index = entries.firstIndex(where: \.hasReader), let until = entries[index].until, until <= now
    else {
      return
    }
    guard entries[index].state == .soon else { return pause(.time) }
    listen(index, from: until)
    passTime(to: now)
  }

  private mutating func admit(_ claimant: Claimant, at now: Instant) {
    let (index, rival) = (entries.count, front ?? doubted(at: now))
    let (obstacle, joinsLine) = (
      obstacle(to: claimant), front?.place.isSameDialog(as: claimant.place) == true
    )
    entries.append(Entry(claimant: claimant, arrival: now, state: .inLine))
    if claimant.place == .lockScreen { return }
    if let obstacle = claimant.start == .paused ? .earlier : obstacle {
      return entries[index].state = .paused(obstacle)
    }
    if claimant.start == .picked || claimant.place == .enrolment { return giveReader(to: index, at: now) }
    if joinsLine { return }
    guard let rival else { return listen(index, from: now) }
    pause(.otherRequest(claimant.name), countingUntil: now + Self.doubtTime)
    guard claimant.place.cannotBePicked, !entries[..<index].contains(where: isPolkitOnShow) else {
      return entries[index].state = .paused(.otherRequest(rival.name))
    }
    (entries[index].state, entries[index].until) = (.soon, now + Self.showTime)
  }

  /// A request that does not listen, but that the person may think does.
  private func doubted(at now: Instant) -> Claimant? {
    let counts: (Entry) -> Bool = { $0.isPaused && $0.until.map { now < $0 } == true }
    let found = entries.first { counts($0) || isPolkitOnShow($0) }
    return (found ?? displaced.flatMap { counts($0) ? $0 : nil })?.claimant
  }

  /// That dialog goes on asking for a finger when it is paused, so no wait is long enough beside it.
  private func isPolkitOnShow(_ entry: Entry) -> Bool {
    entry.place == .polkitDialog && !isShutOutBySeat(entry.claimant)
  }

  private mutating func pick(_ id: Int, at now: Instant) {
    guard let index = entries.firstIndex(where: { $0.claimant.id == id }), entries[index].place.canPause
    else { return }
    if let obstacle = obstacle(to: entries[index].claimant) {
      return entries[index].state = .paused(obstacle)
    }
    giveReader(to: index, at: now)
  }

  private mutating func remove(_ id: Int, _ ending: Ending, at now: Instant) {
    guard let index = entries.firstIndex(where: { $0.claimant.id == id }) else { return }
    let gone = entries.remove(at: index)
    if gone.isPaused, !gone.place.canPause, gone.until != nil { displaced = gone }
    guard gone.hasReader,
      let next = entries.firstIndex(where: { $0.state == .inLine && $0.place.isSameDialog(as: gone.place) })
    else { return }
    switch ending {
    case .approved where entries[next].place == gone.place: listen(next, from: now)
    case .approved, .withdrawn: (entries[next].state, entries[next].until) = (.soon, now + Self.showTime)
    // The person may go on trying.
    case .fingerFailed: pause(.fingerFailed)
    }
  }

  /// The newest lock screen takes the reader from anyone. One whose user is away waits for their return.
  private mutating func serveLockScreens() {
    let newest = entries.lastIndex { $0.place == .lockScreen && !isAway($0.claimant) }
    for index in entries.indices where entries[index].place == .lockScreen {
      entries[index].state = index == newest ? .listening : .inLine
    }
    if newest != nil { pause(.lockScreen) }
  }

  /// Why not even a pick would have it listen.
  private func obstacle(to claimant: Claimant) -> Pause? {
    if front?.place == .lockScreen { return .lockScreen }
    if isShutOutBySeat(claimant) { return .personLeft }
    return front?.place == .enrolment ? .enrolment : nil
  }

  private func isShutOutBySeat(_ claimant: Claimant) -> Bool {
    isAway(claimant) || seat.isLocked && claimant.place != .fingerStack(mayBeLockScreen: true)
  }

  private func isAway(_ claimant: Claimant) -> Bool { claimant.uid.map(seat.usersAway.contains) == true }

  private mutating func giveReader(to index: Int, at now: Instant) {
    let chosen = entries[index].claimant
    pause(chosen.place == .enrolment ? .enrolment : .otherRequest(chosen.name))
    listen(index, from: now)
  }

  private mutating func listen(_ index: Int, from start: Instant) {
    entries[index].state = .listening
    entries[index].until = entries[index].claimant.listeningTime.map { start + $0 }
  }

  /// Nothing pauses a lock screen.
  private mutating func pause(
    _ cause: Pause, countingUntil until: Instant? = nil, where fits: (Entry) -> Bool = { _ in true }
  ) {
    for index in entries.indices
    where entries[index].place != .lockScreen && !entries[index].isPaused && fits(entries[index]) {
      (entries[index].state, entries[index].until) = (.paused(cause), until)
    }
  }
}
