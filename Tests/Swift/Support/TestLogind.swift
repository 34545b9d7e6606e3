import BiodBus
import BiodEventLoop
import BiodPosix
import Glibc
import Testing

@testable import BiodAuthorization

/// Plays logind for one `TestMachine`, on a bus of its own.
@Loop final class TestLogind {
  @Loop final class Session {
    let path: String
    let uid: UInt32
    fileprivate var (isActive, isLocked) = (false, false)
    fileprivate var object: ExportedObject?

    fileprivate init(path: String, uid: UInt32) { (self.path, self.uid) = (path, uid) }
  }

  /// GDBus ends a program whose session bus closes, so each bus lasts for as long as the tests do.
  private static let busCommand = """
    echo '<busconfig><listen>unix:path='"$0"'/bus</listen><policy context="default"><allow own="*"/>
      <allow send_destination="*"/><allow receive_sender="*"/></policy></busconfig>' > "$0/bus.conf"
    exec setpriv --pdeathsig KILL dbus-daemon --nofork --config-file="$0/bus.conf" \
      --print-address > "$0/address" 2> "$0/bus.log"
    """
  private static let managerInterface = """
    <node><interface name="org.freedesktop.login1.Manager">
      <method name="ListSessions"><arg type="a(susso)" direction="out"/></method>
      <method name="GetSessionByPID"><arg type="u" direction="in"/><arg type="o" direction="out"/></method>
      <property name="LidClosed" type="b" access="read"/>
    </interface></node>
    """
  private static let sessionInterface = """
    <node><interface name="org.freedesktop.login1.Session">
      <property name="Active" type="b" access="read"/>
      <property name="LockedHint" type="b" access="read"/>
      <property name="Remote" type="b" access="read"/>
    </interface></node>
    """
  /// GDBus reads a bus's address from the environment.
  private static let connecting = Gate()

  var isLidShut = false
  /// The session that every caller is in. With nil they are outside any.
  var callersSession: Session?
  private let machine: TestMachine
  private let bus: Bus
  private var manager: ExportedObject?
  private var sessions: [Session] = []
  private let looksAtLid = Condition()

  init(on machine: TestMachine) async throws {
    let folder = machine.folder.path
    try #require(mkfifo(folder + "/address", 0o600) == 0)
    _ = try ChildProcess(["/bin/sh", "-c", Self.busCommand, folder], input: [])
    let printed = try await onOwnThread {
      try Descriptor(owning: open(folder + "/address", O_RDONLY)).readLine()
    }
    let address = try #require(printed)
    let (own, daemons) = try await Self.connecting.pass {
      for name in ["DBUS_SESSION_BUS_ADDRESS", "DBUS_SYSTEM_BUS_ADDRESS"] { setenv(name, address, 1) }
      return (try await Bus(.session), try await Bus(.system))
    }
    (self.machine, bus) = (machine, own)
    manager = try ExportedObject(
      on: bus, path: "/org/freedesktop/login1", introspection: Array(Self.managerInterface.utf8),
      properties: managerProperties, answer: answer)
    try await bus.call(.bus, "RequestName", [.string("org.freedesktop.login1"), .uint32(0)], patience: nil)
    await machine.authority.followLogind(on: daemons)
  }

  /// This and `update` return once the daemon knows.
  @discardableResult
  func addSession(of user: TestUser, isActive: Bool = true, isLocked: Bool = false) async throws -> Session {
    let session = Session(path: "/org/freedesktop/login1/session/c\(sessions.count)", uid: user.caller.uid)
    (session.isActive, session.isLocked) = (isActive, isLocked)
    session.object = try ExportedObject(
      on: bus, path: session.path, introspection: Array(Self.sessionInterface.utf8),
      properties: {
        ["Active": .bool(session.isActive), "LockedHint": .bool(session.isLocked), "Remote": .bool(false)]
      },
      answer: { _ in [] })
    sessions.append(session)
    manager?.emit("SessionNew", [.string(session.path), .path(session.path)], to: nil)
    try await update(session)
    return session
  }

  func update(_ session: Session, isActive: Bool? = nil, isLocked: Bool? = nil) async throws {
    (session.isActive, session.isLocked) = (isActive ?? session.isActive, isLocked ?? session.isLocked)
    session.object?.announceChanges()
    let known = machine.authority.lockScreens.seat.sessions
    try await withDeadline(.seconds(20)) {
      try await known.wait {
        known.all[session.path].map { $0.isActive == session.isActive && $0.isLocked == session.isLocked }
          == true
      }
    }
  }

  /// Returns once the daemon has asked about the lid so many more times.
  func waitForLooksAtLid(_ count: Int) async throws {
    let end = looksAtLid.count + count
    try await withDeadline(.seconds(20)) { [looksAtLid] in
      try await looksAtLid.wait { looksAtLid.count >= end }
    }
  }

  private func managerProperties() -> [String: BusValue] {
    looksAtLid.broadcast()
    return ["LidClosed": .bool(isLidShut)]
  }

  private func answer(_ call: ExportedObject.Call) async throws(BusError) -> [BusValue] {
    if call.method == "ListSessions" {
      let entries = sessions.map {
        BusValue.tuple([.string($0.path), .uint32($0.uid), .string(""), .string("seat0"), .path($0.path)])
      }
      return [.array("(susso)", entries)]
    }
    guard let callersSession else { throw BusError(name: "org.freedesktop.login1.NoSessionForPID", "none") }
    return [.path(callersSession.path)]
  }
}
