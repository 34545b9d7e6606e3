import BiodAuthCore
import BiodBiometricBridge
import BiodDesktop
import BiodEventLoop
import BiodPosix

/// Decides who is at the machine, and acts when they leave it.
///
/// Until it is known whether logind runs, nobody is at the machine. If logind dies, callers get the password,
/// and not the weaker rule for a machine without it.
@Loop final class Seat {
  let sessions = LocalSessions()
  let locks: ScreenLocks
  private let loginServices: Set<Name>

  /// It closes a person's `windows` when they may have left: at a lock, a switch of user, or sleep.
  init(readers: Readers, loginServices: Set<Name>, windows: ReuseWindows, clock: @escaping () -> Timestamp) {
    locks = ScreenLocks(clock: clock)
    self.loginServices = loginServices
    let sleep = SleepWatch(suspend: readers.sleep, resume: readers.wake)
    sessions.onEvent = { [sessions, locks] event in
      switch event {
      case .appeared(let logind): sleep.wake(under: logind)
      case .fallingAsleep:
        windows.closeAll()
        sleep.fallAsleep()
      case .woke(let logind):
        windows.closeAll()
        sleep.wake(under: logind)
      case .left(let session, let user): windows.close(session: session, user: user)
      case .changed:
        locks.follow(Array(sessions.all.values))
        let active = sessions.all.values.filter(\.isActive)
        readers.queue.isSeatLocked = active.contains(where: \.isLocked)
        // Root runs the greeter's PAM, whether or not it has a session of its own somewhere.
        readers.queue.usersAway = Set(sessions.all.values.compactMap(\.uid)).subtracting(
          active.compactMap(\.uid) + [0])
      }
    }
  }

  func look(at caller: Caller, askingFor owner: Owner) async throws -> (isAtMachine: Bool, isLidShut: Bool) {
    if case .unknown = sessions.state { await sessions.settle() }
    switch sessions.state {
    case .unknown: return (false, false)
    case .absent:
      // su is setuid, so its effective uid says nothing about who ran it.
      let uid = caller.process?.realUID
      return (
        caller.interface == .bus || uid.map { Caller.isPrivileged($0) || $0 == owner.uid } ?? false, false
      )
    case .present(let logind):
      return try await logind.bus.inTurn(for: caller.process?.realUID ?? caller.uid) {
        let lid = Promise.spawn(logind.isLidShut)
        let isAtMachine = caller.interface == .bus ? true : await isSeated(caller, logind)
        return (isAtMachine, (try? await lid.value()) ?? false)
      }
    }
  }

  /// A greeter or a console's login, which starts sessions.
  func isLoginService(_ caller: Caller) -> Bool {
    caller.pamService.map { loginServices.contains(Name($0)) } == true && caller.isRunByRoot
  }

  private func isSeated(_ caller: Caller, _ logind: Logind) async -> Bool {
    if caller.interface == .passkeyDevice { return activeUsers.contains(caller.uid) }
    guard let process = caller.process else { return false }
    let path: String?
    do { path = try await logind.sessionPath(of: caller.pid) } catch { return false }
    // logind's signals came before its answer, so once they are applied the sessions are as it saw them.
    if sessions.isRefreshing { await sessions.settle() }
    guard !sessions.isRefreshing else { return false }
    let isLoginService = isLoginService(caller)
    if let path { return sessions.all[path].map { $0.isActive || isLoginService } ?? false }
    // Desktop terminals run outside the session. After sudo in one, only the login uid names its user.
    let user = process.realUID == 0 ? OtherProcess.loginUID(of: caller.pid) ?? 0 : process.realUID
    return isLoginService
      || sessions.all.values.contains { $0.isActive && [user, process.realUID].contains($0.uid) }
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
  func sessions(coveredBy caller: Caller, of owner: Owner, isLocked: Bool) async -> [String] {
    guard case .present = sessions.state else { return [] }
    await findSession(of: caller)
    if let own = caller.session, sessions.all[own] != nil { return [own] }
    let locked = lockedSessions(of: owner.uid)
    return isLocked && !isActive(locked) ? locked : sessions.all.filter(\.value.isActive).map(\.key)
  }

  /// Sets the caller's `session`, unless it cannot be known.
  func findSession(of caller: Caller) async {
    guard caller.session == nil, caller.process != nil else { return }
    var path: String?
    if case .present(let logind) = sessions.state {
      do {
        path = try await logind.bus.inTurn(for: caller.uid) { try await logind.sessionPath(of: caller.pid) }
      } catch { return }
    }
    caller.session = path ?? OtherProcess.loginSession(of: caller.pid)
  }
}
