import BiodAuthCore
import BiodBiometricBridge
import BiodDesktop
import BiodEventLoop
import BiodPosix
import BiodPresence

/// Decides who is at the machine, and acts when they leave it.
///
/// Until it is known whether logind runs, nobody is at the machine. If logind dies, callers get the password,
/// and not the weaker rule for a machine without it.
@Loop final class Seat {
  let sessions = LocalSessions()
  let locks: ScreenLocks
  private let loginServices: Set<Name>
  private let queue: TurnQueue
  private let windows: ReuseWindows
  private var isLidShut = false

  init(readers: Readers, loginServices: Set<Name>, windows: ReuseWindows, clock: @escaping () -> Timestamp) {
    locks = ScreenLocks(clock: clock)
    (self.loginServices, self.windows, queue) = (loginServices, windows, readers.queue)
    let sleep = SleepWatch(suspend: readers.sleep, resume: readers.wake)
    sessions.onEvent = { [weak self] event in
      guard let self else { return }
      switch event {
      case .appeared(let logind): sleep.wake(under: logind)
      case .fallingAsleep:
        noteAbsence(.slept) { _ in true }
        sleep.fallAsleep()
      case .woke(let logind):
        noteAbsence(.slept) { _ in true }
        sleep.wake(under: logind)
      // A desktop's terminals run outside its session.
      case .left(let session, let user, let wasInFront):
        windows.close { $0.session == session || $0.users.contains(user) }
        if wasInFront { queue.handle(.personLeft) }
      case .changed:
        locks.follow(Array(sessions.all.values))
        let isLocked = sessions.all.values.contains { $0.isActive && $0.isLocked }
        queue.handle(.seatChanged(WhoListens.Seat(isLocked: isLocked, usersAway: usersAway)))
      }
    }
  }

  /// Many lockers tell logind nothing, so this may be the only sign that the person has left.
  func noteLockScreen(_ caller: Caller, of owner: Owner) {
    guard caller.process.map({ usersAway.contains($0.realUID) }) != true else { return }
    noteAbsence(.lockScreenAsked) { $0.users.contains(owner.uid) }
  }

  /// Asks logind where the caller is, for `isAtMachine` and `loginSession`. Returns whether the lid is shut.
  @discardableResult
  func look(at caller: Caller) async throws -> Bool {
    if case .unknown = sessions.state { await sessions.settle() }
    guard case .present(let logind) = sessions.state else { return false }
    return try await logind.bus.inTurn(for: caller.process?.realUID ?? caller.uid) {
      let lid = Promise.spawn(logind.isLidShut)
      if caller.process != nil {
        await locate(caller, asking: logind)
        // logind's signals came before its answer, so once they are applied the sessions are as it saw them.
        await sessions.settle()
      }
      isLidShut = (try? await lid.value()) ?? isLidShut
      return isLidShut
    }
  }

  /// On the bus, polkit has decided that.
  func isAtMachine(_ caller: Caller, for owner: Owner) -> Bool {
    switch sessions.state {
    case .unknown: return false
    case .present: return caller.interface == .bus || isSeated(caller)
    case .absent:
      // su is setuid, so its effective uid says nothing about who ran it.
      let uid = caller.process?.realUID
      return caller.interface == .bus || uid.map { Caller.isPrivileged($0) || $0 == owner.uid } ?? false
    }
  }

  /// A greeter or a console's login, which starts sessions.
  func isLoginService(_ caller: Caller) -> Bool {
    caller.pamService.map { loginServices.contains(Name($0)) } == true && caller.isRunByRoot
  }

  /// Names the login that the caller belongs to, unless that cannot be known.
  func loginSession(of caller: Caller) -> String? {
    if case .session(let path) = caller.location { return path }
    if case .present = sessions.state, caller.location == .unknown { return nil }
    return caller.kernelSession
  }

  /// In order of uid. There are none without logind.
  var activeUsers: [UInt32] { sessions.all.values.filter(\.isActive).compactMap(\.uid).sorted() }

  /// Those of a user's sessions that are locked, by object path.
  func lockedSessions(of uid: UInt32?) -> [String] {
    sessions.all.filter { $1.uid == uid && $1.isLocked }.map(\.key)
  }

  func isActive(_ paths: [String]) -> Bool { paths.contains { sessions.all[$0]?.isActive == true } }

  func isLocked(_ paths: [String]) -> Bool { paths.contains { sessions.all[$0]?.isLocked == true } }

  /// False without logind.
  func hasSession(_ owner: Owner) -> Bool { sessions.all.values.contains { $0.uid == owner.uid } }

  /// The sessions that a lock screen or greeter covers: its own or, outside any, those that are in front.
  /// A caller that `isLocked` already may have been switched away from since.
  func sessions(coveredBy caller: Caller, of owner: Owner, isLocked: Bool) async throws -> [String] {
    try await look(at: caller)
    if case .session(let own) = caller.location, sessions.all[own] != nil { return [own] }
    let locked = lockedSessions(of: owner.uid)
    return isLocked && !isActive(locked) ? locked : sessions.all.filter(\.value.isActive).map(\.key)
  }

  /// If logind does not answer, what was known stays.
  private func locate(_ caller: Caller, asking logind: Logind) async {
    try? await caller.location =
      logind.sessionPath(of: caller.pid).map(Caller.Location.session) ?? .outsideSessions
  }

  /// What was approved, or was about to be, before the person left must not serve whoever comes next.
  private func noteAbsence(_ event: WhoListens.Event, closing fits: (Request.Window) -> Bool) {
    windows.close(where: fits)
    queue.handle(event)
  }

  /// Root runs the greeter's PAM, whether or not it has a session of its own somewhere.
  private var usersAway: Set<UInt32> {
    Set(sessions.all.values.compactMap(\.uid)).subtracting(activeUsers + [0])
  }

  private func isSeated(_ caller: Caller) -> Bool {
    if caller.interface == .passkeyDevice { return activeUsers.contains(caller.uid) }
    guard let process = caller.process, !sessions.isRefreshing else { return false }
    switch caller.location {
    case .unknown: return false
    case .session(let path): return sessions.all[path].map { $0.isActive || isLoginService(caller) } ?? false
    case .outsideSessions:
      // Desktop terminals run outside the session. After sudo in one, only the login uid names its user.
      let user = process.realUID == 0 ? caller.loginUID ?? 0 : process.realUID
      return isLoginService(caller) || activeUsers.contains { [user, process.realUID].contains($0) }
    }
  }
}
