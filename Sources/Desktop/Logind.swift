import BiodBus
import BiodEventLoop
import BiodPosix

/// What the daemon asks of systemd-logind, and hears from it: see org.freedesktop.login1(5).
@Loop package struct Logind {
  package struct Session {
    package let uid: UInt32?
    package private(set) var isActive: Bool = false
    package private(set) var isLocked: Bool = false

    var isAttended: Bool { isActive && !isLocked }

    /// Takes those of its properties that are among `facts`.
    mutating func update(_ facts: BusValue) {
      if case .bool(let flag) = facts["Active"] { isActive = flag }
      if case .bool(let flag) = facts["LockedHint"] { isLocked = flag }
    }
  }

  enum Event {
    /// It is running: for the first time, or again.
    case appeared
    case fallingAsleep, woke, sessionsChanged
    case lockRequested(session: String)
    case updated(session: String, facts: BusValue)
  }

  private static let manager = RemoteObject(
    service: "org.freedesktop.login1", path: "/org/freedesktop/login1",
    interface: "org.freedesktop.login1.Manager")

  package let bus: Bus

  /// Reports events for as long as the bus lasts. Returns false if logind neither runs nor can be started.
  func follow(_ hear: @escaping @Loop (Event) -> Void) async -> Bool {
    let service = Self.manager.service
    var owner: String?
    let owned: @Loop (String?) -> Void = { name in
      owner = name
      if name != nil { hear(.appeared) }
    }
    bus.watchOwner(of: service, owned)
    bus.subscribe(to: service) { signal in
      guard signal.sender == owner else { return }
      switch signal.name {
      case "PrepareForSleep": hear(signal.arguments[0] == .bool(true) ? .fallingAsleep : .woke)
      case "Lock": hear(.lockRequested(session: signal.path))
      case "SessionNew", "SessionRemoved": hear(.sessionsChanged)
      case "PropertiesChanged": hear(.updated(session: signal.path, facts: signal.arguments[1]))
      default: break  // Nobody gets a finger while sessions are read again, so nothing else may cause that.
      }
    }
    // At boot it may be installed and not running yet.
    let starting = Promise.spawn {
      try await bus.call(.bus, "StartServiceByName", [.string(service), .uint32(0)], patience: nil)
    }
    guard let reply = try? await bus.call(.bus, "GetNameOwner", [.string(service)], patience: nil) else {
      return (try? await starting.value()) != nil
    }
    owned(reply[0].text)
    return true
  }

  /// It sends no signal for this.
  package func isLidShut() async throws -> Bool {
    let question: [BusValue] = [.string(Self.manager.interface), .string("LidClosed")]
    return try await bus.call(Self.manager.properties, "Get", question)[0] == .bool(true)
  }

  /// Nil for a process outside any session. A call that logind fails is made once more.
  package func sessionPath(of pid: Int32) async throws -> String? {
    do { return try await askSessionPath(of: pid) } catch let error as BusError
      where error.name != BusError.noReply
    {
      return try await askSessionPath(of: pid)
    }
  }

  private func askSessionPath(of pid: Int32) async throws -> String? {
    // To logind, pid 0 means the asker; the kernel says 0 for a peer in another pid namespace.
    guard pid > 0 else { throw BusError(name: "", "the caller has no pid here") }
    do { return try await bus.call(Self.manager, "GetSessionByPID", [.uint32(UInt32(pid))])[0].text } catch {
      let sessionless = [
        "org.freedesktop.login1.NoSessionForPID", "org.freedesktop.DBus.Error.UnknownMethod",
      ]
      guard let name = (error as? BusError)?.name, sessionless.contains(name) else { throw error }
      return nil
    }
  }

  /// By object path. Where a call fails, what was `known` stands in for its answer, and the result is not whole.
  func localSessions(known: [String: Session]) async -> (found: [String: Session], isWhole: Bool) {
    guard let listed = try? await bus.call(Self.manager, "ListSessions", patience: nil)[0].items else {
      return (known, false)
    }
    var (found, isWhole): ([String: Session], Bool) = ([:], true)
    for entry in listed where entry[3].text != "" {  // Id, uid, name, seat, path.
      let session = RemoteObject(
        service: Self.manager.service, path: entry[4].text ?? "/", interface: "org.freedesktop.login1.Session"
      )
      let question = [BusValue.string(session.interface)]
      guard let facts = try? await bus.call(session.properties, "GetAll", question, patience: nil)[0] else {
        (found[session.path], isWhole) = (known[session.path], false)
        continue
      }
      guard facts["Remote"] == .bool(false) else { continue }
      found[session.path] = Session(uid: entry[1].number)
      found[session.path]?.update(facts)
    }
    return (found, isWhole)
  }

  /// Sleep waits, for a few seconds at most, until the descriptor is closed.
  func delaySleep(because reason: String) async throws -> Descriptor {
    try await bus.open(Self.manager, "Inhibit", ["sleep", "biod", reason, "delay"].map(BusValue.string))
  }
}
