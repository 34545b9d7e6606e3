import EventLoop
import Posix

/// The process behind a request, as the kernel or the bus names it.
@Loop final class Caller {
  enum Door: Equatable {
    /// The service is the caller's own word.
    case pam(service: String)
    case varlink
    /// polkit has ruled on this caller already.
    case bus
  }

  let pid: Int32
  let uid: UInt32
  let door: Door

  /// Nil if the process has gone, or its pid now belongs to another user's.
  private(set) lazy var process: OtherProcess? = OtherProcess(pid: pid).flatMap {
    $0.effectiveUID == uid ? $0 : nil
  }

  init(pid: Int32, uid: UInt32, door: Door) {
    self.pid = pid
    self.uid = uid
    self.door = door
  }

  /// Root, and the daemon's own user, can read the store's key: there is nothing to keep from them.
  var isPrivileged: Bool { Self.isPrivileged(uid) }

  var service: String? { if case .pam(let service) = door { service } else { nil } }

  var program: String { process?.program.printable ?? "a program" }

  static func isPrivileged(_ uid: UInt32) -> Bool { uid == 0 || uid == ThisProcess.effectiveUID }
}
