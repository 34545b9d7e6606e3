import Bus
import EventLoop
import Posix

/// A client on the bus, from its first call until it disconnects.
@Loop final class BusPeer {
  /// Its unique name, which the bus never gives to another.
  let name: String
  private(set) var isGone = false
  /// Whose fingers polkit last let it list: the name that it gave, and the user that this meant.
  var lastListing: (name: Name, user: String, time: ContinuousClock.Instant)?
  private var known: Caller?
  private var lookUp: Task<Void, Never>?

  /// `gone` is called once, when the client has left the bus.
  init(name: String, on bus: Bus, gone: @escaping @Loop (BusPeer) -> Void) {
    self.name = name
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
      known = Caller(pid: Int32(clamping: facts?["ProcessID"].number ?? 0), uid: uid, door: .bus)
    }
  }

  func caller() async throws -> Caller {
    if known == nil { await lookUp?.value }
    guard let known, !isGone else { throw FprintError.permissionDenied("The caller has left the bus") }
    return known
  }
}
