import BiodAuthCore
import BiodBase64
import BiodPosix
import BiodSodium

/// Devices, and signing in with one.
package struct Devices: Sendable {
  private static let deviceLimit = 32

  let store: AccountStore
  let access: SessionAccess
  let grants: Grants
  let origins: [Origin]

  package func add(_ form: NewDevice, by requester: Requester) throws -> Device {
    try access.write(for: requester, recently: true) { session, account, records in
      try Problem.unless(noneOf: Registration.faults(inName: form.name))
      guard let key = PublicKey(jwk: form.jwk) else {
        throw Problem(.invalidFields, "jwk must be an Ed25519 public key, with kty, crv and x.")
      }
      // The same key again takes the place of its old registration.
      let text = Base64.url.encode(key.bytes)
      let old = account.credentials.devices.first { $0.key == text }?.device.id
      guard old != nil || account.credentials.devices.count < Self.deviceLimit else {
        throw Problem(.conflict, "An account may have \(Self.deviceLimit) devices. Revoke one first.")
      }
      let device = Device(
        id: newID(), name: form.name.trimmed, method: form.method, added: records.now.universal)
      account.credentials.devices.append(Account.DeviceKey(device: device, key: text))
      try records.setDevice(device.id, of: session)
      try account.revokeDevices(records) { $0 == old }
      try records.audit(
        .deviceAdded, account.id, device: device.id, "\(device.name), \(device.method.rawValue)")
      try account.notify(.deviceAdded, records)
      return device
    }
  }

  /// The device's sessions end with it, but for the one that asks.
  package func revoke(_ id: String, by requester: Requester) throws {
    try access.write(for: requester) { session, account, records in
      let twoStep = account.user.twoStep
      guard account.devices.contains(where: { $0.id == id }) else {
        throw Problem(.notFound, "This account has no such device.")
      }
      // Without its last device, a guest would need no recent sign-in, and two steps would become one.
      if account.credentials.devices.count == 1, account.user.guest || twoStep != .off {
        _ = try access.signedIn(records, recently: true)
      }
      if session.device == id { try records.setDevice("", of: session) }
      try account.revokeDevices(records) { $0 == id }
      if account.user.twoStep != twoStep { try account.notify(.twoStepChanged, records) }
    }
  }

  package func recordChoice(_ choice: MethodChoice, by requester: Requester) throws {
    try record(.methodChosen, choice.rawValue, by: requester)
  }

  package func recordObstacle(_ obstacle: FingerObstacle, by requester: Requester) throws {
    try record(obstacle == .noReader ? .noReader : .biodFailing, "", by: requester)
  }

  private func record(_ type: AuditType, _ detail: String, by requester: Requester) throws {
    try store.write(for: requester) { try $0.auditSparingly(type, access.liveSession($0).account, detail) }
  }

  /// Returns the nonce.
  package func issueChallenge(to device: String, by requester: Requester) throws -> String {
    try store.write(for: requester, durable: false) { records in
      guard try records.accountID(by: .device(device)) != nil else { throw Problem.unknownDevice }
      return try verifier(origins[0], records).issue(to: device).nonce
    }
  }

  package func signIn(_ proof: DeviceProof, by requester: Requester) throws -> Grant {
    try store.write(for: requester) { records in
      let (account, verdict) = try verifyProof(proof, records)
      guard account.user.twoStep == .off else {
        // Not `Recorded`: the challenge stays open, so the same touch can go with the password.
        throw Problem(.twoStepRequired, "This account signs in with its password and its device together.")
      }
      let method = [.finger: "finger", .passcode: "passcode"][verdict.method] ?? "system password"
      return try grants.startSession(account, by: method, device: proof.device, records)
    }
  }

  func verifyProof(_ proof: DeviceProof, _ records: Records) throws -> (account: Account, verdict: Verdict) {
    guard let account = try records.account(by: .device(proof.device)),
      let entry = account.credentials.devices.first(where: { $0.device.id == proof.device }),
      let key = Base64.url.decode(entry.key).flatMap(PublicKey.init(bytes:))
    else { throw try records.refusing(.unknownDevice, as: .wrongStatement, nil, "an unknown device") }
    var flaw = Statement.Flaw.wrongAudience
    for origin in origins where flaw == .wrongAudience {
      do {
        let verdict = try verifier(origin, records).verify(proof.statement, from: proof.device, key: key)
        if entry.device.method != .finger || verdict.method == .finger { return (account, verdict) }
        flaw = .malformed
      } catch let found as Statement.Flaw { flaw = found }
    }
    let remedy =
      switch flaw {
      case .wrongAudience: "It was made for another address than this server's, which is \(origins[0])."
      case .expired: "It came too late. Please try again."
      default: "Please try again."
      }
    throw try records.refusing(
      Problem(.invalidStatement, "The device's signature was not accepted. \(remedy)"), as: .wrongStatement,
      account.id, device: proof.device, "\(flaw)")
  }

  private func verifier(_ origin: Origin, _ records: Records) -> Verifier {
    Verifier(audience: origin.description, book: records) { records.now }
  }
}
