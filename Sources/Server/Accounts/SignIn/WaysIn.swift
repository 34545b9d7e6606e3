import BiodAuthCore

// What every way to sign in must respect, and taking those ways away.
extension Account {
  func requireUnlocked(for method: String, _ records: Records) throws {
    guard isLocked else { return }
    throw try records.refusing(.accountLocked, as: .refused, id, "\(method), locked")
  }

  func requireOneStep(by method: String, _ records: Records) throws {
    guard user.twoStep == .required else { return }
    let problem = Problem(
      .twoStepRequired,
      "This account signs in with its password and its device together, in the app. Without the device, reset the password."
    )
    throw try records.refusing(problem, as: .refused, id, "\(method) without the second step")
  }

  /// Saves the account without those devices and passkeys, and ends their sessions.
  mutating func revokeDevices(_ records: Records, where isMeant: (_ id: String) -> Bool) throws {
    let ids = Set((devices.map(\.id) + passkeys.map(\.id)).filter(isMeant))
    if !ids.isEmpty { try records.endSessions(of: id) { ids.contains($0.device) } }
    for device in devices where isMeant(device.id) {
      try records.audit(.deviceRevoked, id, device: device.id, device.name)
    }
    for passkey in passkeys where isMeant(passkey.id) {
      try records.audit(.passkeyRevoked, id, device: passkey.id, passkey.name)
    }
    credentials.devices.removeAll { isMeant($0.device.id) }
    credentials.passkeys?.removeAll { isMeant($0.passkey.id) }
    try records.save(&self)
  }

  /// Whoever had the old password is left no session, device, passkey or mailed link.
  mutating func replacePassword(with hash: String?, keepingDevice kept: String = "", _ records: Records)
    throws
  {
    credentials.passwordHash = hash
    credentials.epoch += 1
    try revokeDevices(records) { $0 != kept }
    try records.endSessions(of: id)
  }

  /// For an account that passes to whoever has its mailbox.
  mutating func removeEveryWayIn(_ records: Records) throws {
    (credentials.identities, credentials.formerIdentities) = ([], nil)
    (credentials.maker, credentials.emailChanges) = (nil, nil)
    try replacePassword(with: nil, records)
  }
}
