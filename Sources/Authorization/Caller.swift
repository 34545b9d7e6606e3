import AuthCore
import BiodProtocol
import EventLoop
import Posix

/// The process behind a request, as the kernel or the bus names it.
@Loop final class Caller {
  enum Door: Equatable {
    /// The service is the caller's own word.
    case pam(service: String)
    case varlink, ssh
    /// polkit has ruled on this caller already.
    case bus
  }

  let pid: Int32
  let uid: UInt32
  let door: Door
  /// Its login session, once `Seat` has looked it up.
  var session: String?
  /// Whether ssh passes on these requests from another machine.
  var isForwarded = false

  /// Nil if the process has gone, or its pid now belongs to another user's.
  private(set) lazy var process: OtherProcess? = OtherProcess(pid: pid).flatMap {
    $0.effectiveUID == uid ? $0 : nil
  }

  /// With the pid, this names the process for good.
  private(set) lazy var startTime: UInt64? = process == nil ? nil : OtherProcess.startTime(of: pid)

  init(pid: Int32, uid: UInt32, door: Door) {
    self.pid = pid
    self.uid = uid
    self.door = door
  }

  /// Root, and the daemon's own user, can read the store's key: there is nothing to keep from them.
  var isPrivileged: Bool { Self.isPrivileged(uid) }

  var isStopped: Bool { process != nil && OtherProcess.isStopped(pid) }

  var service: String? { if case .pam(let service) = door { service } else { nil } }

  var program: String { process?.program.printable ?? "a program" }

  var userName: String { SystemUser.name(of: uid) ?? "" }

  var name: String { "\(program) (pid \(pid))" }

  /// For the audit log.
  func describe(reason: String? = nil) -> String {
    let parts = [
      "\(name), uid \(uid)", isForwarded ? "forwarded" : nil, service.map { "service \($0)" },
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

  static func isPrivileged(_ uid: UInt32) -> Bool { uid == 0 || uid == ThisProcess.effectiveUID }
}
