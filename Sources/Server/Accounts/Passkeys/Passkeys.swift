import BiodAuthCore
import BiodBase64
import BiodFIDO2
import BiodPosix
import BiodSodium
import BiodTextFormats

/// A passkey, as it is sealed with its account.
struct StoredPasskey: Codable {
  var passkey: Passkey
  /// The authenticator's id for it, and its SubjectPublicKeyInfo, in base64url.
  let credential: String
  let key: String
  let algorithm: Int32
  var counter: UInt32

  var publicKey: CredentialKey? {
    guard let der = Base64.url.decode(key) else { return nil }
    return CredentialKey.Algorithm(rawValue: algorithm).flatMap { CredentialKey(der: der, algorithm: $0) }
  }

  fileprivate func flaw(
    in signature: [UInt8], of data: AuthenticatorData, _ client: ClientData, at site: String
  ) -> String? {
    guard publicKey?.verifies(signature, of: data.bytes, clientHash: client.hash, site: site) == true
    else { return "signature does not fit its key" }
    // Passkeys that are kept on several machines always say 0.
    return data.counter > counter || data.counter == 0 && counter == 0
      ? nil : "the counter in authenticatorData went back, so it may be a copy"
  }
}

/// Adding passkeys, and signing in with one. Each is revoked as a device is, and with the devices.
///
/// A challenge works once, within five minutes: to add a passkey, for the session that asked; to sign in, for the
/// browser that asked, which is named by a secret of its own.
package struct Passkeys: Sendable {
  private static let passkeyLimit = 32
  private static let challengeSeconds: Int64 = 5 * 60
  private static let twoStepsInstead =
    "This account signs in with two steps, so a passkey alone is not enough. Turn those off to use one."
  private static let staleChallenge = "the challenge in clientDataJSON has expired or was already used"

  let store: AccountStore
  let access: SessionAccess
  let grants: Grants
  let origins: [Origin]
  let siteName: String

  /// Where passkeys work. Browsers bind them to a host's name, and refuse an IP address.
  package var origin: Origin? { origins.first { IPAddress(host: $0.host) == nil } }

  package func beginAdding(named name: String, by requester: Requester) throws -> PasskeyRequest {
    try access.write(for: requester, recently: true, durable: false) { session, account, records in
      try requireRoom(in: account, forPasskeyNamed: name)
      var request = try issueChallenge(to: "session \(session.id)", records)
      let label = account.user.email ?? account.user.name
      request.user = .init(
        id: Base64.url.encode(Array(account.id.utf8)), name: label.isEmpty ? account.id : label,
        displayName: account.user.name)
      (request.siteName, request.exclude) = (siteName, account.storedPasskeys.map(\.credential))
      request.algorithms = CredentialKey.Algorithm.allCases.map(\.rawValue)
      return request
    }
  }

  /// No attestation is asked for, so any make of authenticator will do.
  package func add(_ answer: PasskeyAnswer, named name: String, by requester: Requester) throws {
    let origin = try requireOrigin()
    let id = try answer.credentialID()
    let (client, data) = (try ClientData(answer), try AuthenticatorData(answer))
    if let flaw = client.flaw(as: "webauthn.create", at: origin) ?? data.flaw(at: origin.host)
      ?? (data.introduces(id) ? nil : "id is not the one in authenticatorData")
    {
      throw Problem(.invalidFields, "The passkey was not added: \(flaw).")
    }
    guard let key = data.key(of: id) else {
      throw Problem(
        .invalidFields,
        "The passkey was not added: authenticatorData must hold a P-256, Ed25519 or 2048-bit RSA key.")
    }
    try access.write(for: requester, recently: true) { session, account, records in
      try requireRoom(in: account, forPasskeyNamed: name)
      guard try spendChallenge(client.challenge, of: "session \(session.id)", records) else {
        throw Problem(.invalidFields, "The passkey was not added: \(Self.staleChallenge). Please try again.")
      }
      let credential = Base64.url.encode(id)
      guard try records.accountID(by: .passkey(credential)) == nil else {
        throw Problem(.conflict, "A passkey with that id has been added already.")
      }
      let passkey = Passkey(id: newID(), name: name.trimmed.composed, added: records.now.universal)
      account.storedPasskeys.append(
        StoredPasskey(
          passkey: passkey, credential: credential, key: Base64.url.encode(key.der),
          algorithm: key.algorithm.rawValue, counter: data.counter))
      try records.save(&account)
      if session.device.isEmpty { try records.setDevice(passkey.id, of: session) }
      try records.audit(.passkeyAdded, account.id, device: passkey.id, passkey.name)
      try account.notify(.passkeyAdded, records)
    }
  }

  /// The passkey's sessions end with it, but for the one that asks.
  package func revoke(_ id: String, by requester: Requester) throws {
    try access.write(for: requester) { session, account, records in
      guard account.passkeys.contains(where: { $0.id == id }) else {
        throw Problem(.notFound, "This account has no passkey with that id.")
      }
      if session.device == id { try records.setDevice("", of: session) }
      try account.revokeDevices(records) { $0 == id }
    }
  }

  package func beginSignIn(inBrowser browser: String, by requester: Requester) throws -> PasskeyRequest {
    try store.write(for: requester, durable: false) { try issueChallenge(to: "browser \(browser)", $0) }
  }

  package func signIn(_ answer: PasskeyAnswer, inBrowser browser: String, by requester: Requester) throws
    -> Grant
  {
    let origin = try requireOrigin()
    let credential = Base64.url.encode(try answer.credentialID())
    let (client, data) = (try ClientData(answer), try AuthenticatorData(answer))
    let (holder, signature) = (try answer.bytes("userHandle", 1...64), try answer.bytes("signature", 1...512))
    return try store.write(for: requester) { records in
      let isFresh = try spendChallenge(client.challenge, of: "browser \(browser)", records)
      guard var account = try records.account(by: .passkey(credential)),
        let index = account.storedPasskeys.firstIndex(where: { $0.credential == credential })
      else {
        let problem = Problem(
          .unknownDevice, "That passkey is not registered here. Sign in another way, and add it again.")
        throw try records.refusing(problem, as: .wrongPasskey, nil, "an unknown passkey")
      }
      let stored = account.storedPasskeys[index]
      if let flaw = client.flaw(as: "webauthn.get", at: origin) ?? data.flaw(at: origin.host)
        ?? (isFresh ? nil : Self.staleChallenge)
        ?? (holder == Array(account.id.utf8) ? nil : "userHandle is not its account's")
        ?? stored.flaw(in: signature, of: data, client, at: origin.host)
      {
        throw try records.refusing(
          Problem(.invalidStatement, "The passkey was not accepted: \(flaw). Please try again."),
          as: .wrongPasskey, account.id, device: stored.passkey.id, flaw)
      }
      guard account.user.twoStep == .off else {
        throw try records.refusing(
          Problem(.twoStepRequired, Self.twoStepsInstead), as: .refused, account.id,
          device: stored.passkey.id, "passkey without the second step")
      }
      let grant = try grants.startSession(account, by: "passkey", device: stored.passkey.id, records)
      account.storedPasskeys[index].counter = data.counter
      account.storedPasskeys[index].passkey.lastUsed = records.now.universal
      try records.saveCredentials(of: account)
      return grant
    }
  }

  private func requireOrigin() throws(Problem) -> Origin {
    guard let origin else {
      throw Problem(.notAllowed, "Passkeys need a host name, and this server's public-url is an IP address.")
    }
    return origin
  }

  private func requireRoom(in account: Account, forPasskeyNamed name: String) throws {
    try Problem.unless(noneOf: Registration.faults(inName: name))
    guard !account.user.guest else { throw Problem(.conflict, "A guest must register to add a passkey.") }
    guard account.user.twoStep == .off else { throw Problem(.conflict, Self.twoStepsInstead) }
    guard account.passkeys.count < Self.passkeyLimit else {
      throw Problem(.conflict, "An account may have \(Self.passkeyLimit) passkeys. Revoke one first.")
    }
  }

  /// The asker goes only into the stored digest.
  private func issueChallenge(to asker: String, _ records: Records) throws -> PasskeyRequest {
    let (site, challenge) = (try requireOrigin().host, randomText())
    try records.add(
      "\(challenge) \(asker)", for: "passkey", until: records.now.adding(seconds: Self.challengeSeconds),
      now: records.now)
    return PasskeyRequest(challenge: challenge, site: site, timeout: Self.challengeSeconds * 1000)
  }

  private func spendChallenge(_ challenge: String, of asker: String, _ records: Records) throws -> Bool {
    guard Base64.url.decode(challenge) != nil else { return false }
    return try records.take("\(challenge) \(asker)", of: "passkey").map { records.now < $0 } ?? false
  }
}
