import BiodBus
import BiodDesktop
import BiodEventLoop
import BiodPosix
import BiodProtocol

/// A client on the system bus, from its first call until it disconnects. The bus names it, and polkit decides
/// what it may do. With no polkit, or no answer, it may do nothing.
@Loop package final class BusClient {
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

  /// Its unique name, which the bus never gives to another.
  package let name: String
  package private(set) var isGone: Bool = false
  /// Whose fingers polkit last let it list: the name that it gave, and the user that this meant.
  var lastListing: (name: Name, user: String, time: ContinuousClock.Instant)?
  private let admission: Admission
  private let polkit: Polkit
  private var known: Caller?
  private var lookUp: Task<Void, Never>?

  /// polkit is asked over `polkitBus`. `gone` is called once, when the client has left `bus`.
  package init(
    name: String, on bus: Bus, polkitBus: Bus, among users: BusUsers,
    gone: @escaping @Loop (BusClient) -> Void
  ) {
    self.name = name
    admission = users.approver.admission
    polkit = Polkit(bus: polkitBus)
    var unsubscribe: (@Loop () -> Void)?
    let leave: @Loop () -> Void = { [self] in
      guard !isGone else { return }
      isGone = true
      unsubscribe.take()?()
      gone(self)
    }
    // The watch comes first: a client that left before it fails the look-up after it.
    unsubscribe = bus.watchOwner(of: name) { if $0 == nil { leave() } }
    lookUp = Loop.spawn { [self] in
      let facts = try? await bus.call(.bus, "GetConnectionCredentials", [.string(name)], patience: nil)[0]
      guard let uid = facts?["UnixUserID"].number else { return leave() }
      known = Caller(pid: Int32(clamping: facts?["ProcessID"].number ?? 0), uid: uid, interface: .bus)
    }
  }

  func caller() async throws -> Caller {
    if known == nil { await lookUp?.value }
    guard let known, !isGone else { throw Refusal(.permissionDenied, "The caller has left the bus") }
    return known
  }

  func may(_ action: Action, mayPrompt: Bool = true, warningOf loss: FingerItems.Loss? = nil) async -> Bool {
    guard let caller = try? await caller() else { return false }
    let subject = subject(caller, action)
    let details = loss.map {
      [
        "polkit.message": $0.polkitMessage.description, "polkit.gettext_domain": "biod",
        "items": $0.items.description,
      ]
    }
    let answer = try? await polkit.bus.inTurn(for: caller.uid) {
      if action == .enroll { admission.pendingChanges.append(caller.uid) }
      defer {
        if action == .enroll, let index = admission.pendingChanges.firstIndex(of: caller.uid) {
          admission.pendingChanges.remove(at: index)
        }
      }
      return try await polkit.allows(
        action.rawValue, to: subject, mayPrompt: mayPrompt, details: details ?? [:])
    }
    return answer == true
  }

  func require(_ action: Action, warningOf loss: FingerItems.Loss? = nil) async throws {
    guard await may(action, warningOf: loss) else {
      throw Refusal(.permissionDenied, "Not Authorized: \(action.rawValue)")
    }
  }

  /// A `loss` is shown in polkit's prompt. fprintd's API has no other way to ask, so a client that polkit
  /// allows with no prompt, such as root, is refused.
  func permitChange(warningOf loss: FingerItems.Loss?) async throws -> ChangePermit {
    if let loss, await may(.enroll, mayPrompt: false) {
      throw Refusal(.permissionDenied, "\(loss.warning) Nobody can be asked here; use biodctl.")
    }
    try await require(.enroll, warningOf: loss)
    return ChangePermit(wasWarned: loss != nil)
  }

  /// Naming the process saves most of a login's cost. It is used for verifying, and for root.
  private func subject(_ caller: Caller, _ action: Action) -> Polkit.Subject {
    guard action == .verify || caller.uid == 0, let start = caller.startTime,
      let uid = Int32(exactly: caller.uid)
    else { return .busName(name) }
    return .process(pid: caller.pid, startTime: start, uid: uid)
  }
}
