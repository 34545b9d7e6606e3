import AuthCore
import BiodProtocol
import Enrollment
import EventLoop

/// The methods of `org.biod`, for one call. This file has those about the user and their presence.
@Loop struct VarlinkMethods {
  /// Long enough for the longest delay before a password check.
  private static let passwordLimit = Duration.seconds(90)
  private static let fingerLimit = Duration.seconds(30)

  let authority: Authority
  let call: VarlinkCall

  var caller: Caller { call.caller }

  func report(_ progress: RequestProgress) { call.report(progress) }

  func answer() async throws -> any Codable & Sendable {
    switch call.name {
    case GetStatus.name: try await getStatus(call.parameters())
    case Verify.name: try await verify(call.parameters())
    case Unlock.name: try await unlock(call.parameters())
    case Enroll.name: try await enroll(call.parameters())
    case DeleteFinger.name: try await deleteFinger(call.parameters())
    case SetPasscode.name: try await setPasscode(call.parameters())
    case Forget.name: try await forget(call.parameters())
    case ImportPrint.name: try await importPrint(call.parameters())
    case RemoveFprintdPrints.name: try await removeFprintdPrints(call.parameters())
    case Reassign.name: try await reassign(call.parameters())
    case ListChip.name: try await listChip(call.parameters())
    case PruneChip.name: try await pruneChip(call.parameters())
    case ClearChip.name: try await clearChip(call.parameters())
    case CreateKey.name: try await createKey(call.parameters())
    case GetKey.name: try await getKey(call.parameters())
    case ListKeys.name: try await listKeys(call.parameters())
    case DeleteKey.name: try await deleteKey(call.parameters())
    case Sign.name: try await sign(call.parameters())
    case SetSecret.name: try await setSecret(call.parameters())
    case GetSecret.name: try await getSecret(call.parameters())
    case DescribeSecret.name: try await describeSecret(call.parameters())
    case ListSecrets.name: try await listSecrets(call.parameters())
    case DeleteSecret.name: try await deleteSecret(call.parameters())
    case ListRequests.name: try await listRequests(call.parameters())
    case Approve.name: try await approve(call.parameters())
    case Deny.name: try await deny(call.parameters())
    case ReadAudit.name: try await readAudit(call.parameters())
    case VerifyAudit.name: try await verifyAudit(call.parameters())
    case RotateMasterKey.name: try await rotateMasterKey(call.parameters())
    case GetRecoveryKey.name: try await getRecoveryKey(call.parameters())
    case ConfirmKeySaved.name: try await confirmKeySaved(call.parameters())
    case RestoreRecoveryKey.name, RestoreKeyFromBackup.name: try await restoreKey()
    case SaveBackup.name: try await saveBackup(call.parameters())
    case RestoreBackup.name: try await restoreBackup()
    case ListUnusableFingers.name: try await listUnusableFingers(call.parameters())
    default: throw call.notFound
    }
  }

  func owner(_ user: String?) throws -> Owner { try authority.owner(named: user, for: caller) }

  func admit(_ user: String?, reason: String? = nil) async throws -> Request {
    var request = try await authority.admit(caller, for: user, reason: reason)
    request.tell = { report($0.progress) }
    return request
  }

  func getStatus(_ call: GetStatus) async throws -> Status {
    let request = try await admit(call.user)
    try await authority.readers.waitUntilFound()
    let stored = try authority.credentials.of(request.owner)
    let obstacles = authority.checkpoint.obstacles(to: request)
    let readers = authority.readers.present.map { reader in
      ReaderStatus(
        number: reader.number, name: reader.name, driver: reader.driver, usb: reader.usbDevice?.id,
        scanType: reader.isSwipe ? "swipe" : "press", storesPrints: reader.storesPrints,
        underShutLid: !request.canReach(reader),
        fingers: stored.fingers.filter { $0.reader == reader.identity }.map(\.finger))
    }
    return Status(
      user: request.owner.name, readers: readers,
      fingers: Finger.allCases.filter { finger in stored.fingers.contains { $0.finger == finger } },
      passcode: stored.hasPasscode, lockedOut: authority.checkpoint.areFingersLocked(stored),
      fingerObstacle: obstacles.finger?.description, fingerError: obstacles.finger?.kind,
      passcodeObstacle: obstacles.passcode?.description,
      changesNeedPassword: !caller.isPrivileged, masterKey: authority.keyFile.place.masterKey,
      problems: authority.problems,
      findings: try authority.findings(for: request.owner, seeingAll: caller.isPrivileged))
  }

  func verify(_ call: Verify) async throws -> Verified {
    let request = try await admit(call.user, reason: call.reason)
    let verdict = try await authority.logIn(
      request, by: call.proof ?? Proof(), within: limit(for: call.proof))
    return Verified(user: request.owner.name, method: "\(verdict.method)")
  }

  func unlock(_ call: Unlock) async throws -> Nothing {
    try await authority.unlock(admit(call.user), by: call.proof)
    return Nothing()
  }

  func listRequests(_ call: ListRequests) async throws -> RequestList {
    try await authority.waitingRoom.list(for: owner(call.user), after: call.seen)
  }

  func approve(_ call: Approve) async throws -> Nothing {
    try await authority.approve(call.id, by: admit(call.user), proof: call.proof)
    return Nothing()
  }

  func deny(_ call: Deny) async throws -> Nothing {
    try authority.waitingRoom.deny(call.id, of: owner(call.user))
    return Nothing()
  }

  func limit(for proof: Proof?) -> Duration {
    proof?.password == nil ? Self.fingerLimit : Self.passwordLimit
  }
}
