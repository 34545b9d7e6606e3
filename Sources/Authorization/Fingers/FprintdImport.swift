import BiodAuthCore
import BiodBase64
import BiodBiometricBridge
import BiodEnrollment
import BiodEventLoop
import BiodPosix
import BiodProtocol

/// Bringing fingers over from fprintd. Only root may.
@Loop package struct FprintdImport {
  let approver: Approver
  let fingers: Fingers
  let credentials: CredentialStore
  let readers: Readers
  let store: Store

  /// Takes over a print of fprintd's. It changes nothing if that finger is enrolled.
  package func importPrint(_ call: ImportPrint, for caller: Caller) async throws -> Imported {
    try caller.requirePrivilege()
    let (bytes, finger) = (Base64.standard.decode(call.print) ?? [], call.finger)
    let described: PrintFacts?
    do { described = try await readers.describe(bytes) } catch {
      throw Refusal(
        .unavailable, "The readers' drivers do not answer, and only they read prints. See: biodctl doctor")
    }
    let consent = try await approver.consent(
      from: caller, password: nil, for: call.user, mayInvalidate: call.invalidate == true)
    let request = consent.request
    guard let print = described else { throw Refusal(.invalidInput, "It is damaged.") }
    guard request.owner.isNamed(print.user), print.fingerNumber == finger.number else {
      store.audit.note(.tampering, user: request.owner.name, detail: "import of a print made for another")
      throw Refusal(.tampered, "It was made for another user or finger than its place says.")
    }
    let enrolled = try credentials.of(request.owner).fingers
    guard !enrolled.contains(where: { $0.finger == finger && $0.reader == print.reader }) else {
      return Imported(isNew: false)
    }
    try fingers.add(
      Print(bytes, for: print.reader), as: finger, with: consent, detail: "imported, \(request.detail)")
    return Imported(isNew: true)
  }

  /// Of one user, or of all.
  package func removeFprintdPrints(_ call: RemoveFprintdPrints, for caller: Caller) async throws
    -> RemovedPrints
  {
    let root = try await caller.asAdministrator()
    let users = FprintdPrints.users(named: call.user)
    guard !users.isEmpty else { return RemovedPrints(users: []) }
    guard call.invalidate == true else {
      let missing = try await onOwnThread { users.map(Owner.init(named:)) }.flatMap { owner in
        let enrolled = try credentials.of(owner).fingers.map(\.finger)
        return FprintdPrints.fingers(of: owner.name).filter { !enrolled.contains($0) }.map {
          "\(owner.name) \($0.rawValue)"
        }
      }
      throw Refusal(
        .wouldInvalidate,
        "This removes fprintd's prints of \(users.abridged) from \(FprintdPrints.folder). "
          + (missing.isEmpty
            ? "biod has all of those fingers." : "biod does not have these: \(missing.abridged)."))
    }
    try store.durably { try root.record(.fprintdPrintsRemoved, in: store) }
    try FprintdPrints.remove(of: users)
    return RemovedPrints(users: users)
  }
}
