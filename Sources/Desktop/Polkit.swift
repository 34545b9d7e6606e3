import Bus
import EventLoop

/// Asks polkit what a caller on the bus may do. With no polkit, or no answer, it may do nothing.
@Loop struct Polkit {
  enum Action: String {
    case verify = "net.reactivated.fprint.device.verify"
    case enroll = "net.reactivated.fprint.device.enroll"
    case actForOthers = "net.reactivated.fprint.device.setusername"
  }

  /// polkit has allowed a change of fingers.
  struct ChangePermit {
    /// Whether its prompt named the items that the change invalidates.
    let wasWarned: Bool

    fileprivate init(wasWarned: Bool) { self.wasWarned = wasWarned }
  }

  private static let service = RemoteObject(
    service: "org.freedesktop.PolicyKit1", path: "/org/freedesktop/PolicyKit1/Authority",
    interface: "org.freedesktop.PolicyKit1.Authority")

  let bus: Bus
  let authority: Authority

  func allows(_ action: Action, to peer: BusPeer, mayPrompt: Bool = true, warning: String? = nil) async
    -> Bool
  {
    guard let caller = try? await peer.caller() else { return false }
    let question: [BusValue] = [
      subject(peer, caller, action), .string(action.rawValue),
      .details(warning.map { ["polkit.message": $0] } ?? [:]),
      .uint32(mayPrompt ? 1 : 0), .string(""),
    ]
    let answer = try? await bus.inTurn(for: caller.uid) {
      if action == .enroll { authority.pendingChanges.append(caller.uid) }
      defer {
        if action == .enroll, let index = authority.pendingChanges.firstIndex(of: caller.uid) {
          authority.pendingChanges.remove(at: index)
        }
      }
      return try await bus.call(Self.service, "CheckAuthorization", question, patience: nil)
    }
    return answer?[0][0] == .bool(true)
  }

  func require(_ action: Action, of peer: BusPeer, warning: String? = nil) async throws {
    guard await allows(action, to: peer, warning: warning) else {
      throw FprintError.permissionDenied("Not Authorized: \(action.rawValue)")
    }
  }

  /// A `warning` takes the place of the usual text of polkit's prompt. fprintd's API has no other way to ask, so
  /// a caller that polkit lets through with no prompt, such as root, is refused.
  func permitChange(by peer: BusPeer, warning: String?) async throws -> ChangePermit {
    if let warning, await allows(.enroll, to: peer, mayPrompt: false) {
      throw FprintError.permissionDenied("\(warning) Nobody can be asked here; use biodctl.")
    }
    try await require(.enroll, of: peer, warning: warning)
    return ChangePermit(wasWarned: warning != nil)
  }

  /// Given a bus name, polkit asks the bus six times for the pid and uid that it has already told us, which
  /// is most of a login's cost. But only by its name does polkit see a client leave, and close its prompt.
  private func subject(_ peer: BusPeer, _ caller: Caller, _ action: Action) -> BusValue {
    guard action == .verify || caller.uid == 0, let start = caller.startTime,
      let uid = Int32(exactly: caller.uid)
    else {
      return .tuple([.string("system-bus-name"), .properties(["name": .string(peer.name)])])
    }
    let process: [String: BusValue] = [
      "pid": .uint32(UInt32(caller.pid)), "start-time": .uint64(start), "uid": .int32(uid),
    ]
    return .tuple([.string("unix-process"), .properties(process)])
  }
}
