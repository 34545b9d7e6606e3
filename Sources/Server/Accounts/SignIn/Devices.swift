import BiodAuthCore
import BiodBase64
import BiodPosix
import BiodSodium

// Devices, and signing in with one.
extension Accounts {
  private static let deviceLimit = 32

  package func addDevice(_ form: NewDevice, by requester: Requester) throws -> Device {
    try store.write(for: requester) { records in
      var (session, account) = try signedIn(records, recently: true)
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
      session.device = device.id
      try records.setDevice(session.device, of: session)
      try revokeDevices(of: &account, records) { $0 == old }
      try records.audit(
        .deviceAdded, account.id, device: device.id, "\(device.name), \(device.method.rawValue)")
      try notify(account, .deviceAdded, records)
      return device
    }
  }

  /// The device's sessions end with it, but for the one that asks.
  package func revokeDevice(_ id: String, by requester: Requester) throws {
    try store.write(for: requester) { records in
      let (session, found) = try signedIn(records)
      var account = found
      guard account.devices.contains(where: { $0.id == id }) else {
        throw Problem(.notFound, "This account has no such device.")
      }
      // Without its last device, a guest would need no recent sign-in, and two steps would become one.
      if account.credentials.devices.count == 1, account.user.guest || account.user.twoStep != .off {
        _ = try signedIn(records, recently: true)
      }
      if session.device == id { try records.setDevice("", of: session) }
      try revokeDevices(of: &account, records) { $0 == id }
      if account.user.twoStep != found.user.twoStep { try notify(account, .twoStepChanged, records) }
    }
  }

  package func recordChoice(_ choice: MethodChoice, by requester: Requester) throws {
    try store.write(for: requester) { records in
      let session = try liveSession(records)
      try records.auditSparingly(.methodChosen, session.account, device: session.device, choice.rawValue)
    }
  }

  package func recordObstacle(_ obstacle: FingerObstacle, by requester: Requester) throws {
    try store.write(for: requester) { records in
      try records.auditSparingly(
        obstacle == .noReader ? .noReader : .biodFailing, liveSession(records).account, "")
    }
  }

  /// Returns the nonce.
  package func challenge(device: String, by requester: Requester) throws -> String {
    try store.write(for: requester, durable: false) { records in
      guard try records.accountID(by: .device(device)) != nil else { throw Problem.unknownDevice }
      return try verifier(policy.origins[0], records).issue(to: device).nonce
    }
  }

  package func signIn(_ proof: DeviceProof, by requester: Requester) throws -> Grant {
    try store.write(for: requester) { records in
      let (account, verdict) = try verify(proof, records)
      guard account.user.twoStep == .off else {
        // Not `Recorded`: the challenge stays open, so the same touch can go with the password.
        throw Problem(.twoStepRequired, "This account signs in with its password and its device together.")
      }
      let method = [.finger: "finger", .passcode: "passcode"][verdict.method] ?? "system password"
      return try startSession(account, by: method, device: proof.device, records)
    }
  }

  func verify(_ proof: DeviceProof, _ records: Records) throws -> (account: Account, verdict: Verdict) {
    guard let account = try records.account(by: .device(proof.device)),
      let entry = account.credentials.devices.first(where: { $0.device.id == proof.device }),
      let key = Base64.url.decode(entry.key).flatMap(PublicKey.init(bytes:))
    else { throw try records.refusing(.unknownDevice, as: .wrongStatement, nil, "an unknown device") }
    var flaw = Statement.Flaw.wrongAudience
    for origin in policy.origins where flaw == .wrongAudience {
      do {
        let verdict = try verifier(origin, records).verify(proof.statement, from: proof.device, key: key)
        if entry.device.method != .finger || verdict.method == .finger { return (account, verdict) }
        flaw = .malformed
      } catch let found as Statement.Flaw { flaw = found }
    }
    let remedy =
      switch flaw {
      case .wrongAudience:
        "It was made for another address than this server's, which is \(policy.origins[0])."
      case .expired: "It came too late. Please try again."
      default: "Please try again."
      }
    throw try records.refusing(
      Problem(.invalidStatement, "The device's signature was not accepted. \(remedy)"), as: .wrongStatement,
      account.id, device: proof.device, "\(flaw)")
  }

  /// Saves the account without those devices and passkeys, and ends their sessions.
  func revokeDevices(of account: inout Account, _ records: Records, where isMeant: (_ id: String) -> Bool)
    throws
  {
    let ids = Set((account.devices.map(\.id) + account.passkeys.map(\.id)).filter(isMeant))
    if !ids.isEmpty { try records.endSessions(of: account.id) { ids.contains($0.device) } }
    for device in account.devices where isMeant(device.id) {
      try records.audit(.deviceRevoked, account.id, device: device.id, device.name)
    }
    for passkey in account.passkeys where isMeant(passkey.id) {
      try records.audit(.passkeyRevoked, account.id, device: passkey.id, passkey.name)
    }
    account.credentials.devices.removeAll { isMeant($0.device.id) }
    account.credentials.passkeys?.removeAll { isMeant($0.passkey.id) }
    try records.save(&account)
  }

  private func verifier(_ origin: Origin, _ records: Records) -> Verifier {
    Verifier(audience: origin.description, book: records) { records.now }
  }
}
