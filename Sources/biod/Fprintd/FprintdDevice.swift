import BiodAuthorization
import BiodBus
import BiodEventLoop
import BiodProtocol

/// One `net.reactivated.Fprint.Device`: its methods, and who has claimed it.
@Loop final class FprintdDevice {
  let signals = FprintdSignals()
  private let reader: ReaderHandle
  private let users: BusUsers
  private let actions: BusActions
  private let handover: FprintdHandover
  private var claim: FprintdClaim?
  private var verifications = 0

  init(reader: ReaderHandle, users: BusUsers, actions: BusActions, runtime: String) {
    handover = FprintdHandover(folder: runtime, device: reader.number)
    (self.reader, self.users, self.actions) = (reader, users, actions)
  }

  var path: String { "\(FprintdService.path)/Device/\(reader.number)" }

  /// A claim outlasts unplugging, and works again when the reader comes back.
  var isListed: Bool { reader.isAvailable || claim != nil }

  func properties() -> [String: BusValue] {
    [
      "name": .string(reader.name),
      "num-enroll-stages": .int32(Int32(clamping: reader.enrollStages)),
      "scan-type": .string(reader.isSwipe ? "swipe" : "press"),
      "finger-present": .bool(claim != nil && reader.feelsFinger),
      "finger-needed": .bool(claim != nil && reader.needsFinger),
    ]
  }

  /// With no claim, an open reader serves another service, whose touches are not announced on the bus.
  func readerChanged() { if claim != nil || !reader.isOpen { signals.object?.announceChanges() } }

  func answer(_ call: ExportedObject.Call, from client: BusClient) async throws -> [BusValue] {
    let argument = call.arguments[0].text ?? ""
    switch call.method {
    case "ListEnrolledFingers":
      let fingers = try await users.fingers(of: argument, on: reader, for: client)
      guard !fingers.isEmpty else { throw FprintdError.noPrints }
      return [.array("s", fingers.map { .string($0.rawValue) })]
    case "Claim": try await claim(for: users.claimUser(named: argument, for: client))
    case "Release": try await release(ownClaim(of: client))
    // fprintd takes a name that it does not know to mean any finger.
    case "VerifyStart": try await verify(Finger(rawValue: argument), under: idleClaim(of: client))
    case "EnrollStart": try await enroll(finger(named: argument, by: client), under: idleClaim(of: client))
    case "VerifyStop": try await ownClaim(of: client).stop(.verify)
    case "EnrollStop": try await ownClaim(of: client).stop(.enroll)
    case "DeleteEnrolledFinger":
      try await delete(finger(named: argument, by: client), under: idleClaim(of: client))
    case "DeleteEnrolledFingers2": try await delete(nil, under: idleClaim(of: client))
    default: try await deleteAll(of: argument, by: client)
    }
    return []
  }

  /// Claims and verifies again for the lock screen that an earlier daemon served, with the checks of its own calls.
  func resumeLockScreen(finding client: (String) -> BusClient) async throws {
    guard claim == nil, let (clientName, userName, finger) = handover.take() else { return }
    let user = try await users.claimUser(named: userName, for: client(clientName))
    guard user.isLockScreen else { return }
    try await claim(for: user)
    try await verify(Finger(rawValue: finger), under: idleClaim(of: user.client))
  }

  func forget(_ client: BusClient) {
    signals.preempted.remove(client.name)
    guard let claim, claim.client === client else { return }
    Loop.spawn { [self] in if !claim.isReleased { try? await release(claim) } }
  }

  private func claim(for user: BusUser) async throws {
    let client = user.client
    if let old = claim {
      // A locker that has had its match, or has left, may not have released yet when the next one starts.
      guard old.client !== client, old.isFinished || user.isLockScreen else { throw Self.claimed }
      if !old.client.isGone { signals.preempted.insert(old.client.name) }
      if !old.isReleased { old.preempt() }
    }
    signals.preempted.remove(client.name)
    let claim = FprintdClaim(of: reader, for: user, signals: signals)
    self.claim = claim
    do { try await claim.open() } catch {
      if !claim.isReleased { try? await release(claim) }
      throw error
    }
  }

  private func release(_ claim: FprintdClaim) async throws {
    defer { if self.claim === claim { self.claim = nil } }
    do { try await claim.release() } catch { throw FprintdError.releaseFailed(error) }
  }

  private func verify(_ finger: Finger?, under claim: FprintdClaim) async throws {
    let action = try await actions.allowVerifying(
      finger, of: claim.user, on: reader, recheck: { try requireStillIdle(claim) },
      tell: { claim.announce($0, of: .verify) })
    guard claim.user.isLockScreen else { return claim.startVerifying(action) }
    verifications += 1
    handover.note(client: claim.client.name, user: claim.user.name, finger: finger?.rawValue ?? "any")
    claim.startVerifying { [self, verifications] in
      // A later one may have started before this one ends.
      defer { if self.verifications == verifications { handover.erase() } }
      try await action()
    }
  }

  private func enroll(_ finger: Finger, under claim: FprintdClaim) async throws {
    let action = try await actions.allowEnrolling(
      finger, of: claim.user, on: reader, recheck: { try requireStillIdle(claim) },
      tell: { claim.announce($0, of: .enroll) })
    claim.startEnrolling(action)
  }

  private func delete(_ finger: Finger?, under claim: FprintdClaim) async throws {
    try await claim.delete(
      actions.allowDeleting(finger, of: claim.user, on: reader) { try requireStillIdle(claim) })
  }

  /// The old call, which names a user and needs no claim.
  private func deleteAll(of name: String, by client: BusClient) async throws {
    func claimIfAny() throws -> FprintdClaim? { claim == nil ? nil : try idleClaim(of: client) }
    _ = try claimIfAny()
    let user = try await users.user(named: name, for: client)
    let action = try await actions.allowDeleting(nil, of: user, on: reader) { _ = try claimIfAny() }
    if let claim = try claimIfAny() { return try await claim.delete(action) }
    let temporary = FprintdClaim(of: reader, for: user, signals: signals)
    defer { Loop.spawn { try? await temporary.release() } }
    try await temporary.delete(action)
  }

  private func requireStillIdle(_ claim: FprintdClaim) throws {
    guard !claim.isReleased, try idleClaim(of: claim.client) === claim else { throw FprintdError.unclaimed }
  }

  private func finger(named name: String, by client: BusClient) throws -> Finger {
    _ = try idleClaim(of: client)
    guard let finger = Finger(rawValue: name) else { throw FprintdError.badFinger }
    return finger
  }

  private func ownClaim(of client: BusClient) throws -> FprintdClaim {
    guard let claim else { throw FprintdError.unclaimed }
    guard claim.client === client, claim.isOpen, !claim.isReleased else { throw Self.claimed }
    return claim
  }

  private func idleClaim(of client: BusClient) throws -> FprintdClaim {
    let claim = try ownClaim(of: client)
    try claim.requireIdle()
    return claim
  }

  private static let claimed = FprintdError.inUse("Device was already claimed")
}
