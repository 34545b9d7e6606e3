import BiodAuthCore
import BiodEventLoop
import BiodPosix
import BiodProtocol

/// The process behind a request, as the kernel or the bus names it.
@Loop package final class Caller {
  enum Interface: Equatable {
    /// The PAM service's name is as the caller gives it, and is not verified.
    case pam(service: String)
    case varlink, ssh
    /// Only `BusClient` makes such a caller, and polkit decides what it may do.
    case bus
  }

  /// Tells the caller how its request is going.
  package var report: @Loop (RequestProgress) -> Void = { _ in }
  let pid: Int32
  let uid: UInt32
  let interface: Interface
  /// Its login session, once `Seat` has looked it up.
  var session: String?
  private(set) var isForwarded = false

  /// Nil if the process has gone, or its pid now belongs to another user's.
  lazy var process: OtherProcess? = OtherProcess(pid: pid).flatMap {
    $0.effectiveUID == uid ? $0 : nil
  }

  /// With the pid, this names the process for good.
  private(set) lazy var startTime: UInt64? = process == nil ? nil : OtherProcess.startTime(of: pid)

  init(pid: Int32, uid: UInt32, interface: Interface) {
    self.pid = pid
    self.uid = uid
    self.interface = interface
  }

  package static func pam(_ connection: ClientConnection, service: String) -> Caller {
    Caller(pid: connection.pid, uid: connection.uid, interface: .pam(service: service))
  }

  package static func varlink(_ connection: ClientConnection) -> Caller {
    Caller(pid: connection.pid, uid: connection.uid, interface: .varlink)
  }

  package static func ssh(_ connection: ClientConnection) -> Caller {
    Caller(pid: connection.pid, uid: connection.uid, interface: .ssh)
  }

  /// Says that ssh passes on these requests from another machine. It cannot be undone.
  package func markForwarded() { isForwarded = true }

  /// Root and the daemon's own user may act for anyone, since they can read the master key anyway.
  var isPrivileged: Bool { Self.isPrivileged(uid) }

  var isStopped: Bool { process != nil && OtherProcess.isStopped(pid) }

  var pamService: String? { if case .pam(let service) = interface { service } else { nil } }

  var program: String { process?.program.printable ?? "a program" }

  var userName: String { SystemUser.name(of: uid) ?? "" }

  var name: String { "\(program) (pid \(pid))" }

  /// For the audit log.
  func describe(reason: String? = nil) -> String {
    let parts = [
      "\(name), uid \(uid)", isForwarded ? "forwarded" : nil, pamService.map { "service \($0)" },
      reason.map { "reason: \($0)" },
    ]
    return parts.compactMap { $0 }.joined(separator: ", ").printable
  }

  /// Audits something that is done to the store as a whole, under the name of whoever did it.
  func record(_ type: AuditType, in store: Store) throws {
    try store.audit.record(type, user: userName, detail: describe())
  }

  func requirePrivilege() throws {
    guard isPrivileged else { throw Refusal(.permissionDenied, "Only root can do this. Use sudo.") }
  }

  package static func isPrivileged(_ uid: UInt32) -> Bool { uid == 0 || uid == ThisProcess.effectiveUID }
}
