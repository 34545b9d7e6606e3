import BiodAuthCore
import BiodEventLoop
import BiodPosix
import BiodPresence
import BiodProtocol
import BiodStorage

/// The process behind a request, as the kernel or the bus names it.
@Loop package final class Caller {
  enum Interface: Equatable {
    /// The PAM service's name is as the caller gives it, and is not verified.
    case pam(service: String)
    case varlink, ssh, ctap
    /// Whatever the user runs that has opened the virtual security key. Its process is not known.
    case passkeyDevice
    /// Only `BusClient` makes such a caller, and polkit decides what it may do.
    case bus
  }

  /// Where logind says that it runs.
  enum Location: Equatable {
    case unknown, outsideSessions
    case session(path: String)
  }

  /// Tells the caller how its request is going.
  package var report: @Loop (RequestProgress) -> Void = { _ in }
  let pid: Int32
  package let uid: UInt32
  let interface: Interface
  let stack: PAMStack
  /// `Seat` looks it up.
  var location = Location.unknown
  private(set) var isForwarded = false
  private var agent: Caller?
  /// The process that it says it asks for. Believing that gives it no right, and can take some away.
  private(set) var served: Caller?

  /// Nil if the process has gone, or its pid now belongs to another user's.
  lazy var process: OtherProcess? = OtherProcess(pid: pid).flatMap {
    $0.effectiveUID == uid ? $0 : nil
  }

  /// The user whose login it descends from, and that login as the kernel names it.
  private(set) lazy var loginUID: UInt32? = OtherProcess.loginUID(of: pid)
  private(set) lazy var kernelSession: String? = process == nil ? nil : OtherProcess.loginSession(of: pid)

  /// With the pid, this names the process for good.
  private(set) lazy var startTime: UInt64? = process == nil ? nil : OtherProcess.startTime(of: pid)

  init(pid: Int32, uid: UInt32, interface: Interface, stack: PAMStack = PAMStack()) {
    self.stack = stack
    self.pid = pid
    self.uid = uid
    self.interface = interface
  }

  /// `agent` is the polkit agent that the caller says it serves. Only a helper that root started is believed: any
  /// user can start the setuid one, on a socket of their choice.
  package static func pam(
    _ connection: ClientConnection, service: String, stack: PAMStack, agent: (pid: Int32, uid: UInt32)?
  )
    -> Caller
  {
    let caller = Caller(
      pid: connection.pid, uid: connection.uid, interface: .pam(service: service), stack: stack)
    if let agent, service == "polkit-1", caller.isRunByRoot {
      caller.agent = Caller(pid: agent.pid, uid: agent.uid, interface: .varlink)
    }
    return caller
  }

  package static func varlink(_ connection: ClientConnection) -> Caller {
    Caller(pid: connection.pid, uid: connection.uid, interface: .varlink)
  }

  package static func ssh(_ connection: ClientConnection) -> Caller {
    Caller(pid: connection.pid, uid: connection.uid, interface: .ssh)
  }

  package static func ctap(_ connection: ClientConnection) -> Caller {
    Caller(pid: connection.pid, uid: connection.uid, interface: .ctap)
  }

  static func passkeyDevice(of uid: UInt32) -> Caller { Caller(pid: 0, uid: uid, interface: .passkeyDevice) }

  /// Says that ssh passes on these requests from another machine. It cannot be undone.
  package func markForwarded() { isForwarded = true }

  /// Another user's process, or one that has gone, is passed over.
  func serve(_ pid: Int32) {
    let other = Caller(pid: pid, uid: uid, interface: .varlink)
    served = other.process == nil ? nil : other
  }

  /// The account that it means, if it may act for that user. A nil `name` is its own.
  func account(named name: String?) async throws -> Account {
    guard name.map({ (1...256).contains($0.utf8.count) && $0.printable == $0 }) != false else {
      throw Refusal(.invalidInput, "That is not a user name.")
    }
    let found: Account? =
      if let name { try await Account.lookUp(name) } else { try await Account.lookUp(uid: uid) }
    guard let account = found else {
      throw Refusal(
        .permissionDenied, "uid \(uid) has no user name in UTF-8. Give it one in the user database.")
    }
    guard isPrivileged || interface == .bus || account.owner.uid == uid else {
      throw Refusal(.permissionDenied, "Only root can act for another user. Use sudo.")
    }
    return account
  }

  /// Root and the daemon's own user may act for anyone, since they can read the master key anyway.
  var isPrivileged: Bool { Self.isPrivileged(uid) }

  /// The same for who ran it, which a setuid program's effective uid does not say.
  var isRunByRoot: Bool { process.map { Self.isPrivileged($0.realUID) } ?? false }

  /// The process that faces the person, by which the seat is judged.
  var frontEnd: Caller { agent ?? self }

  var isStopped: Bool { process != nil && OtherProcess.isStopped(pid) }

  var pamService: String? { if case .pam(let service) = interface { service } else { nil } }

  /// What the person ran: the caller itself, unless that only helps another program.
  private(set) lazy var origin: Origin =
    served?.origin ?? process.map { Origin(of: pid, running: $0.program, mayBeHelper: interface == .varlink) }
    ?? Origin(pid: pid, program: interface == .passkeyDevice ? "A browser or app" : "a program")

  /// What the person ran, where that is not the `origin`. It is only shown, and decides nothing.
  private(set) lazy var ran: Origin? = pamService == nil ? origin.employer(of: uid) : nil

  var program: String { origin.program.printable }
  var name: String { pid == 0 ? program : "\(program) (pid \(origin.pid))" }

  /// For the audit log.
  func describe(reason: String? = nil) -> AuditDetail {
    let parts = [
      "\(name), uid \(uid)", isForwarded ? "forwarded" : nil, pamService.map { "service \($0)" },
      reason.map { "reason: \($0)" },
    ]
    return AuditDetail(stringLiteral: parts.compactMap { $0 }.joined(separator: ", ").printable)
      .noting(pid == 0 ? "" : ran?.program ?? program, as: .program).noting(
        isForwarded ? "yes" : nil, as: .forwarded)
  }

  /// Only root may act on the store as a whole.
  func asAdministrator() async throws -> Administrator {
    try requirePrivilege()
    let name = try await Account.lookUp(uid: uid)?.owner.name ?? ""
    return Administrator(name: name, detail: describe(), report: report)
  }

  /// biod-uhid has a user of its own, for whom this is the only right.
  func requireBeingHIDRelay() async throws {
    if try await Account.lookUp(uid: uid)?.owner.isNamed("biod-uhid") != true { try requirePrivilege() }
  }

  func requirePrivilege() throws {
    guard isPrivileged else { throw Refusal(.permissionDenied, "Only root can do this. Use sudo.") }
  }

  package static func isPrivileged(_ uid: UInt32) -> Bool { uid == 0 || uid == ThisProcess.effectiveUID }
}
