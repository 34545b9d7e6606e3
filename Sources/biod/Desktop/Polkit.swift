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
    fileprivate init() {}
  }

  private static let service = RemoteObject(
    service: "org.freedesktop.PolicyKit1", path: "/org/freedesktop/PolicyKit1/Authority",
    interface: "org.freedesktop.PolicyKit1.Authority")

  let bus: Bus
  let authority: Authority

  func allows(_ action: Action, to peer: BusPeer, warning: String? = nil) async -> Bool {
    if action == .enroll { authority.pendingChanges += 1 }
    defer { if action == .enroll { authority.pendingChanges -= 1 } }
    let subject = BusValue.tuple([.string("system-bus-name"), .properties(["name": .string(peer.name)])])
    let mayPrompt = BusValue.uint32(1)
    let answer = try? await bus.call(
      Self.service, "CheckAuthorization",
      [
        subject, .string(action.rawValue), .details(warning.map { ["polkit.message": $0] } ?? [:]), mayPrompt,
        .string(""),
      ],
      patience: nil)
    return answer?[0][0] == .bool(true)
  }

  func require(_ action: Action, of peer: BusPeer, warning: String? = nil) async throws {
    guard await allows(action, to: peer, warning: warning) else {
      throw FprintError.permissionDenied("Not Authorized: \(action.rawValue)")
    }
  }

  /// A `warning` takes the place of the usual text of polkit's prompt.
  func permitChange(by peer: BusPeer, warning: String? = nil) async throws -> ChangePermit {
    try await require(.enroll, of: peer, warning: warning)
    return ChangePermit()
  }
}
