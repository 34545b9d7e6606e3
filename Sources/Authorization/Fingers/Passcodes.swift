import BiodAuthCore
import BiodChallengeSigner
import BiodEnrollment
import BiodEventLoop
import BiodPresence
import BiodProtocol

@Loop package struct Passcodes {
  let approver: Approver
  let checker: PresenceChecker
  let credentials: CredentialStore
  let signer: ChallengeSigner
  let store: Store

  /// A nil `passcode` removes it.
  package func setPasscode(_ call: SetPasscode, for caller: Caller) async throws -> Nothing {
    let passcode = try call.passcode.map(Passcode.init)
    let request = try await approver.consent(from: caller, password: call.password, for: call.user).request
    guard try passcode != nil || credentials.of(request.owner).hasPasscode else {
      throw Refusal(.notFound, "There is no passcode to remove.")
    }
    var hash: [UInt8]?
    if let passcode { hash = try await checker.hash(passcode, for: request.owner) }
    try store.durably {
      if hash != nil { try signer.createDeviceKey(for: request.owner) }
      try credentials.setPasscode(hash: hash, for: request.owner, detail: request.detail)
    }
    return Nothing()
  }
}
