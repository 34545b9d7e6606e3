import AuthCore
import BiodProtocol
import ChallengeSigner
import Enrollment
import EventLoop

/// The methods of `org.biod`, for one call. This file has those that prove presence or only read.
@Loop struct VarlinkMethods {
  /// Long enough for the longest delay before a password check.
  private static let passwordLimit = Duration.seconds(90)
  private static let fingerLimit = Duration.seconds(30)

  let authority: Authority
  let caller: Caller
  let report: @Loop (Progress) -> Void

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
      fingerObstacle: obstacles.finger?.description, passcodeObstacle: obstacles.passcode?.description,
      changesNeedPassword: !caller.isPrivileged, problems: authority.problems)
  }

  func verify(_ call: Verify) async throws -> Verified {
    let request = try await admit(call.user, reason: call.reason)
    let verdict = try await authority.logIn(
      request, by: call.proof ?? Proof(), within: limit(for: call.proof))
    return Verified(user: request.owner.name, method: "\(verdict.method)")
  }

  func sign(_ call: Sign) async throws -> Signed {
    let statement = try await authority.sign(
      Challenge(audience: call.audience, nonce: call.nonce), withKey: call.key ?? ChallengeSigner.deviceKey,
      for: admit(call.user, reason: call.reason), by: call.proof ?? Proof(), within: limit(for: call.proof))
    return Signed(statement: statement)
  }

  func unlock(_ call: Unlock) async throws -> Nothing {
    try await authority.unlock(admit(call.user), by: call.proof)
    return Nothing()
  }

  func getKey(_ call: GetKey) async throws -> Key {
    let key = try authority.signer.publicKey(
      named: call.key, of: authority.owner(named: call.user, for: caller))
    return Key(name: call.key, jwk: key.jwk, pem: key.pem, ssh: key.ssh)
  }

  private func limit(for proof: Proof?) -> Duration {
    proof?.password == nil ? Self.fingerLimit : Self.passwordLimit
  }
}
