import AuthCore
import BiometricBridge
import Bus
import EventLoop
import Posix

/// Who is at the machine, and whether its screen is locked or its lid shut, as logind tells it.
@Loop final class Seat {
  private enum Logind {
    /// Not known yet. Until it is, nobody counts as being at the machine.
    case unknown
    case absent
    /// Once seen it is relied on: if it dies, callers get the password, not the laxer rule without it.
    case present(Bus)
  }

  private struct Session {
    let uid: UInt32?
    let isActive: Bool
    let isLocked: Bool

    var isAttended: Bool { isActive && !isLocked }
  }

  private static let manager = RemoteObject(
    service: "org.freedesktop.login1", path: "/org/freedesktop/login1",
    interface: "org.freedesktop.login1.Manager")

  private let readers: Readers
  private let sleep: SleepWatch
  private let loginServices: Set<String>
  private let onLeaving: @Loop () -> Void
  private let changes = Condition()
  private var logind = Logind.unknown
  /// The local sessions by object path, kept up to date so that a login needs one round trip.
  private var sessions: [String: Session] = [:]
  private var isStale = false
  private var isRefreshing = false

  /// `onLeaving` is called when the person may have left: at a lock, a switch of user, or sleep.
  init(readers: Readers, loginServices: Set<String>, onLeaving: @escaping @Loop () -> Void) {
    self.onLeaving = onLeaving
    self.readers = readers
    self.loginServices = loginServices
    sleep = SleepWatch(readers: readers, manager: Self.manager)
  }

  func doWithoutLogind() { become(.absent) }

  func follow(_ bus: Bus) async {
    let service = Self.manager.service
    var owner: String?
    let appeared: @Loop (String?) -> Void = { [self] name in
      owner = name
      guard name != nil else { return }
      become(.present(bus))
      refresh()
      sleep.prepare(forSleep: false, on: bus)
    }
    bus.watchOwner(of: service, appeared)
    bus.subscribe(to: service) { [self] signal in
      guard signal.sender == owner else { return }
      switch signal.name {
      case "PrepareForSleep":
        onLeaving()
        sleep.prepare(forSleep: signal.arguments[0] == .bool(true), on: bus)
      case "Lock": onLeaving()
      case "SessionNew", "SessionRemoved": refresh()
      case "PropertiesChanged" where ["Active", "LockedHint"].contains { signal.arguments[1][$0] != .other }:
        refresh()
      default: break  // Nobody gets a finger during a refresh, so nothing else may cause one.
      }
    }
    // At boot it may be installed and not running yet. Starting it ends in `appeared`.
    let starting = Promise.spawn {
      try await bus.call(.bus, "StartServiceByName", [.string(service), .uint32(0)], patience: nil)
    }
    do {
      appeared(try await bus.call(.bus, "GetNameOwner", [.string(service)], patience: nil)[0].text)
    } catch {
      if (try? await starting.value()) == nil, case .unknown = logind { become(.absent) }
    }
  }

  func look(at caller: Caller, askingFor owner: Owner) async throws -> (isAtMachine: Bool, isLidShut: Bool) {
    if case .unknown = logind { await settle() }
    switch logind {
    case .unknown: return (false, false)
    case .absent:
      // su is setuid, so its effective uid says nothing about who ran it.
      let uid = caller.process?.realUID
      return (caller.door == .bus || uid.map { Caller.isPrivileged($0) || $0 == owner.uid } ?? false, false)
    case .present(let bus):
      return try await bus.inTurn(for: caller.process?.realUID ?? caller.uid) {
        let lid = Promise.spawn {
          try await bus.call(
            Self.manager.properties, "Get", [.string(Self.manager.interface), .string("LidClosed")])
        }
        let isAtMachine = caller.door == .bus ? true : await isSeated(caller, bus)
        return (isAtMachine, (try? await lid.value())?[0] == .bool(true))
      }
    }
  }

  private func isSeated(_ caller: Caller, _ bus: Bus) async -> Bool {
    guard let process = caller.process else { return false }
    let path: String?
    do { path = try await sessionPath(of: caller, bus) } catch { return false }
    // logind's signals came before its answer, so once they are digested the sessions are as it saw them.
    if isRefreshing { await settle() }
    guard !isRefreshing else { return false }
    let isLoginService = process.realUID == 0 && caller.service.map(loginServices.contains) == true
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
    if case .present(let bus) = logind {
      do { path = try await bus.inTurn(for: caller.uid) { try await sessionPath(of: caller, bus) } } catch {
        return
      }
    }
    caller.session = path ?? OtherProcess.loginSession(of: caller.pid)
  }

  /// Nil for a process outside any session.
  private func sessionPath(of caller: Caller, _ bus: Bus) async throws -> String? {
    // To logind, pid 0 means the asker; the kernel says 0 for a peer in another pid namespace.
    guard caller.pid > 0 else { throw BusError(name: "", "the caller has no pid here") }
    do {
      return try await bus.call(Self.manager, "GetSessionByPID", [.uint32(UInt32(caller.pid))])[0].text
    } catch {
      let sessionless = [
        "org.freedesktop.login1.NoSessionForPID", "org.freedesktop.DBus.Error.UnknownMethod",
      ]
      guard let name = (error as? BusError)?.name, sessionless.contains(name) else { throw error }
      return nil
    }
  }

  private func settle() async {
    try? await withDeadline(.milliseconds(500)) { [self] in
      try await changes.wait { if case .unknown = logind { false } else { !isRefreshing } }
    }
  }

  private func become(_ state: Logind) {
    logind = state
    changes.broadcast()
  }

  private func refresh() {
    isStale = true
    guard !isRefreshing else { return }
    isRefreshing = true
    Loop.spawn { [self] in
      while isStale, case .present(let bus) = logind {
        isStale = false
        let attended = sessions.filter(\.value.isAttended).keys
        sessions = await localSessions(bus)
        if attended.contains(where: { sessions[$0]?.isAttended != true }) { onLeaving() }
        let active = sessions.values.filter(\.isActive)
        readers.queue.isSeatLocked = active.contains(where: \.isLocked)
        // Root runs the greeter's PAM, whether or not it has a session of its own somewhere.
        readers.queue.usersAway = Set(sessions.values.compactMap(\.uid)).subtracting(
          active.compactMap(\.uid) + [0])
      }
      isRefreshing = false
      changes.broadcast()
    }
  }

  private func localSessions(_ bus: Bus) async -> [String: Session] {
    var found: [String: Session] = [:]
    let listed = (try? await bus.call(Self.manager, "ListSessions", patience: nil))?[0].items ?? []
    for entry in listed where entry[3].text != "" {  // Id, uid, name, seat, path.
      let session = RemoteObject(
        service: Self.manager.service, path: entry[4].text ?? "/", interface: "org.freedesktop.login1.Session"
      )
      guard
        let facts = try? await bus.call(
          session.properties, "GetAll", [.string(session.interface)], patience: nil)[0],
        facts["Remote"] == .bool(false)
      else { continue }
      found[session.path] = Session(
        uid: entry[1].number, isActive: facts["Active"] == .bool(true),
        isLocked: facts["LockedHint"] == .bool(true))
    }
    return found
  }
}
