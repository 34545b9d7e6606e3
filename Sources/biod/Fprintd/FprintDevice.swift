import BiodProtocol
import BiometricBridge
import Bus
import Enrollment
import EventLoop
import Posix

/// One `net.reactivated.Fprint.Device`: who has claimed it, and what each caller may do.
///
/// polkit may take minutes to answer, so each method checks the claim both before and after asking.
@Loop final class FprintDevice {
  let signals = FprintSignals()
  private let reader: Reader
  private let authority: Authority
  private let polkit: Polkit
  private var claim: FprintClaim?

  init(reader: Reader, authority: Authority, polkit: Polkit) {
    self.reader = reader
    self.authority = authority
    self.polkit = polkit
  }

  var path: String { "\(FprintDoor.path)/Device/\(reader.number)" }

  /// A claim outlasts unplugging, and works again when the reader comes back.
  var isListed: Bool { reader.isPresent || claim != nil || authority.readers.isReturning(reader) }

  func properties() -> [String: BusValue] {
    [
      "name": .string(reader.name),
      "num-enroll-stages": .int32(Int32(clamping: reader.enrollStages + (reader.canIdentify ? 1 : 0))),
      "scan-type": .string(reader.isSwipe ? "swipe" : "press"),
      "finger-present": .bool(claim != nil && reader.feelsFinger),
      "finger-needed": .bool(claim != nil && reader.needsFinger),
    ]
  }

  /// With no claim, what changes is another door's finger, which is no business of the bus.
  func readerChanged() { if claim != nil || !reader.isOpen { signals.object?.announceChanges() } }

  func answer(_ call: ExportedObject.Call, from peer: BusPeer) async throws -> [BusValue] {
    let argument = call.arguments[0].text ?? ""
    switch call.method {
    case "ListEnrolledFingers":
      return [.array("s", try await list(argument, for: peer).map { .string($0.rawValue) })]
    case "Claim": try await claim(for: argument, by: peer)
    case "Release": try await release(ownClaim(of: peer))
    case "VerifyStart":
      _ = try idleClaim(of: peer)
      try await polkit.require(.verify, of: peer)
      // fprintd takes a name that it does not know to mean any finger.
      try await idleClaim(of: peer).startVerifying(Finger(rawValue: argument))
    case "EnrollStart":
      let finger = try finger(named: argument, by: peer)
      let owner = try await authority.owner(named: idleClaim(of: peer).user, for: peer.caller())
      let permit = try await polkit.permitChange(
        by: peer, warning: authority.warning(of: .adding, for: owner))
      try await idleClaim(of: peer).startEnrolling(finger, permit)
    case "VerifyStop": try await ownClaim(of: peer).stop(.verify)
    case "EnrollStop": try await ownClaim(of: peer).stop(.enroll)
    case "DeleteEnrolledFinger": try await delete(finger(named: argument, by: peer), by: peer)
    case "DeleteEnrolledFingers2": try await delete(nil, by: peer)
    default: try await deleteAll(of: argument, by: peer)
    }
    return []
  }

  func forget(_ peer: BusPeer) {
    signals.ousted.remove(peer.name)
    guard let claim, claim.peer === peer else { return }
    Loop.spawn { [self] in if !claim.isReleased { try? await release(claim) } }
  }

  private func list(_ name: String, for peer: BusPeer) async throws -> [Finger] {
    let user = try await authorize(peer, for: name) { [polkit] in try await polkit.require(.verify, of: peer)
    }
    let owner = try await authority.owner(named: user, for: peer.caller())
    let fingers = try authority.credentials.of(owner).fingers(nil, on: reader)
    guard !fingers.isEmpty else { throw FprintError.noPrints }
    peer.lastListing = (Name(name), user, .now)
    return fingers.map(\.finger)
  }

  private func claim(for name: String, by peer: BusPeer) async throws {
    let user: String
    // pam_fprintd lists and then claims at once, and polkit has only just answered the same two questions.
    if let listing = peer.lastListing.take(), listing.name == Name(name),
      .now < listing.time + .milliseconds(100)
    {
      user = listing.user
    } else {
      user = try await authorize(peer, for: name) { [polkit] in
        if await !polkit.allows(.verify, to: peer) { try await polkit.require(.enroll, of: peer) }
      }
    }
    let caller = try await peer.caller()
    if let old = claim {
      // A locker that has had its match, or has left, may not have released yet when the next one starts.
      guard old.peer !== peer, old.isSpent || authority.isLockScreen(caller) else { throw Self.claimed }
      if !old.peer.isGone { signals.ousted.insert(old.peer.name) }
      if !old.isReleased { old.oust() }
    }
    signals.ousted.remove(peer.name)
    let claim = FprintClaim(
      of: reader, for: user, by: peer, caller: caller, authority: authority, signals: signals)
    self.claim = claim
    do { try await claim.open() } catch {
      if !claim.isReleased { try? await release(claim) }
      throw error
    }
  }

  private func release(_ claim: FprintClaim) async throws {
    defer { if self.claim === claim { self.claim = nil } }
    do { try await claim.release() } catch { throw FprintError.releaseFailed(error) }
  }

  private func delete(_ finger: Finger?, by peer: BusPeer) async throws {
    let permit = try await permitDeleting(finger, of: idleClaim(of: peer).user, by: peer)
    let claim = try idleClaim(of: peer)
    try await claim.delete(finger, of: claim.user, permit)
  }

  /// The old call, which names a user and needs no claim.
  private func deleteAll(of name: String, by peer: BusPeer) async throws {
    if claim != nil { _ = try idleClaim(of: peer) }
    // The user comes first, since the prompt may name their items.
    let user = try await authorize(peer, for: name) {}
    let permit = try await permitDeleting(nil, of: user, by: peer)
    let caller = try await peer.caller()
    if claim != nil { return try await idleClaim(of: peer).delete(nil, of: user, permit) }
    let passing = FprintClaim(
      of: reader, for: user, by: peer, caller: caller, authority: authority, signals: signals)
    defer { Loop.spawn { try? await passing.release() } }
    try await passing.delete(nil, of: user, permit)
  }

  private func permitDeleting(_ finger: Finger?, of user: String, by peer: BusPeer) async throws
    -> Polkit.ChangePermit
  {
    let owner = try await authority.owner(named: user, for: peer.caller())
    let entries = try authority.credentials.of(owner).fingers(finger, on: reader)
    let warning = try authority.warning(of: authority.change(deleting: entries, of: owner), for: owner)
    return try await polkit.permitChange(by: peer, warning: warning)
  }

  /// The user that `name` means, once polkit lets the peer act for them and `check` passes. The two
  /// questions go out together.
  private func authorize(
    _ peer: BusPeer, for name: String, and check: @escaping @Loop () async throws -> Void
  ) async throws -> String {
    let checked = Promise.spawn(check)
    let own = try await SystemUser.name(of: peer.caller().uid)
    if !name.isEmpty, Name(name) != own.map(Name.init) { try await polkit.require(.actForOthers, of: peer) }
    try await checked.value()
    return name.isEmpty ? own ?? "" : name
  }

  private func finger(named name: String, by peer: BusPeer) throws -> Finger {
    _ = try idleClaim(of: peer)
    guard let finger = Finger(rawValue: name) else { throw FprintError.badFinger }
    return finger
  }

  private func ownClaim(of peer: BusPeer) throws -> FprintClaim {
    guard let claim else { throw FprintError.unclaimed }
    guard claim.peer === peer, claim.isOpen, !claim.isReleased else { throw Self.claimed }
    return claim
  }

  private func idleClaim(of peer: BusPeer) throws -> FprintClaim {
    let claim = try ownClaim(of: peer)
    try claim.requireIdle()
    return claim
  }

  private static let claimed = FprintError.inUse("Device was already claimed")
}
