import AuthCore
import BiometricBridge
import Bus
import EventLoop
import Posix

/// Who is at the machine, and whether its screen is locked or its lid shut, as logind tells it.
@Loop final class Seat {
  private enum State {
    /// Not known yet. Until it is, nobody counts as being at the machine.
    case unknown
    case absent
    /// Once seen it is relied on: if it dies, callers get the password, not the laxer rule without it.
    case present(Logind)
  }

  private let readers: Readers
  private let sleep: SleepWatch
  private let loginServices: Set<Name>
  private let windows: ReuseWindows
  private let changes = Condition()
  private var state = State.unknown
  /// The local sessions by object path, kept up to date so that a login needs one round trip.
  private var sessions: [String: Logind.Session] = [:]
  private var isStale = false
  private var isRefreshing = false
  /// What was announced while the sessions were being read again.
  private var lateUpdates: [(session: String, facts: BusValue)] = []

  /// It closes a person's `windows` when they may have left: at a lock, a switch of user, or sleep.
  init(readers: Readers, loginServices: Set<Name>, windows: ReuseWindows) {
    self.windows = windows
    self.readers = readers
    self.loginServices = loginServices
    sleep = SleepWatch(readers: readers)
  }

  func doWithoutLogind() { become(.absent) }

  func follow(_ logind: Logind) async {
    let exists = await logind.follow { [self] event in
      switch event {
      case .appeared:
        become(.present(logind))
        refresh()
        sleep.wake(under: logind)
      case .fallingAsleep:
        windows.closeAll()
        sleep.fallAsleep()
      case .woke:
        windows.closeAll()
        sleep.wake(under: logind)
      case .lockRequested(let path): windows.close(session: path, user: sessions[path]?.uid)
      case .updated(let path, let facts):
        if isRefreshing { lateUpdates.append((path, facts)) }
        var updated = sessions
        updated[path]?.update(facts)
        if sessions[path] != nil { adopt(updated) }
      case .sessionsChanged: refresh()
      }
    }
    if !exists, case .unknown = state { become(.absent) }
  }

  func look(at caller: Caller, askingFor owner: Owner) async throws -> (isAtMachine: Bool, isLidShut: Bool) {
    if case .unknown = state { await settle() }
    switch state {
    case .unknown: return (false, false)
    case .absent:
      // su is setuid, so its effective uid says nothing about who ran it.
      let uid = caller.process?.realUID
      return (caller.door == .bus || uid.map { Caller.isPrivileged($0) || $0 == owner.uid } ?? false, false)
    case .present(let logind):
      return try await logind.bus.inTurn(for: caller.process?.realUID ?? caller.uid) {
        let lid = Promise.spawn(logind.isLidShut)
        let isAtMachine = caller.door == .bus ? true : await isSeated(caller, logind)
        return (isAtMachine, (try? await lid.value()) ?? false)
      }
    }
  }

  private func isSeated(_ caller: Caller, _ logind: Logind) async -> Bool {
    guard let process = caller.process else { return false }
    let path: String?
    do { path = try await logind.sessionPath(of: caller.pid) } catch { return false }
    // logind's signals came before its answer, so once they are digested the sessions are as it saw them.
    if isRefreshing { await settle() }
    guard !isRefreshing else { return false }
    let isLoginService =
      process.realUID == 0 && caller.service.map { loginServices.contains(Name($0)) } == true
    if let path { return sessions[path].map { $0.isActive || isLoginService } ?? false }
    // Desktop terminals run outside the session. After sudo in one, only the login uid names its user.
    let user = process.realUID == 0 ? OtherProcess.loginUID(of: caller.pid) ?? 0 : process.realUID
    return isLoginService
      || sessions.values.contains { $0.isActive && [user, process.realUID].contains($0.uid) }
  }

  /// Sets the caller's `session`, unless it cannot be known.
  func findSession(of caller: Caller) async {
    guard caller.session == nil, caller.process != nil else { return }
    var path: String?
    if case .present(let logind) = state {
      do {
        path = try await logind.bus.inTurn(for: caller.uid) { try await logind.sessionPath(of: caller.pid) }
      } catch { return }
    }
    caller.session = path ?? OtherProcess.loginSession(of: caller.pid)
  }

  private func settle() async {
    try? await withDeadline(.milliseconds(500)) { [self] in
      try await changes.wait { if case .unknown = state { false } else { !isRefreshing } }
    }
  }

  private func become(_ state: State) {
    self.state = state
    changes.broadcast()
  }

  private func refresh() {
    isStale = true
    guard !isRefreshing else { return }
    isRefreshing = true
    Loop.spawn { [self] in
      while isStale, case .present(let logind) = state {
        isStale = false
        var found = await logind.localSessions()
        for (path, facts) in lateUpdates { found[path]?.update(facts) }
        lateUpdates = []
        adopt(found)
      }
      isRefreshing = false
      changes.broadcast()
    }
  }

  private func adopt(_ new: [String: Logind.Session]) {
    for (path, old) in sessions where old.isAttended && new[path]?.isAttended != true {
      windows.close(session: path, user: old.uid)
    }
    sessions = new
    let active = sessions.values.filter(\.isActive)
    readers.queue.isSeatLocked = active.contains(where: \.isLocked)
    // Root runs the greeter's PAM, whether or not it has a session of its own somewhere.
    readers.queue.usersAway = Set(sessions.values.compactMap(\.uid)).subtracting(
      active.compactMap(\.uid) + [0])
  }
}
