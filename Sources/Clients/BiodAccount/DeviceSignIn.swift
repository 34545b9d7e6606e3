import BiodPosix
import BiodSodium

/// The quicker ways of signing in that can be offered on this machine, besides going on with the password.
public struct MethodOffer: Equatable, Sendable {
  static let noReader = "Biometric authentication not available on this device"
  static let biodFailing = "Biometric authentication temporarily unavailable"

  /// The one to recommend is first.
  public let methods: [DeviceMethod]
  /// Why the finger is not among them.
  public var note: String? { obstacle.map { $0 == .noReader ? Self.noReader : Self.biodFailing } }
  let obstacle: FingerObstacle?
}

// This machine as one of the account's devices.
extension AccountClient {
  /// What this machine can do now. If someone is signed in, the lack of the finger is audited.
  public func availableMethods() async -> MethodOffer {
    let offer = await methods()
    await report(offer.obstacle)
    return offer
  }

  /// Once, for as long as it is the same.
  func report(_ found: FingerObstacle?) async {
    guard let found, keeper.current != nil, obstacle.withLock({ $0.told }) != found,
      (try? await tell("POST", "account/obstacle", ["obstacle": found])) != nil
    else { return }
    obstacle.withLock { $0.told = found }
  }

  /// This machine's id with that account, or else with the last one that has it enabled.
  func device(of email: String?) -> String? {
    let wanted = email.map { EmailAddress($0)?.text ?? $0 }
    return known.all.first { $0.device != nil && (wanted == nil || $0.email == wanted) }?.device?.id
  }

  private func methods() async -> MethodOffer {
    guard let status = try? await biod.call(GetStatus(user: nil)) else {
      return MethodOffer(methods: [], obstacle: .biodFailing)
    }
    return status.readers.isEmpty
      ? MethodOffer(methods: [.passcode], obstacle: .noReader)
      : MethodOffer(methods: [.finger, .passcode], obstacle: nil)
  }

  /// What to offer after a sign-in, or nil if the user has chosen. Answer with ``enableDevice(_:)`` or
  /// ``decline(forGood:)``. Someone who took the passcode for want of a reader is asked again when one appears.
  public func offer() async -> MethodOffer? {
    guard let account = try? signedInAccount(), account.choice != .never else { return nil }
    let offer = await methods()
    guard account.device == nil || !account.hadReader && offer.methods.contains(.finger) else { return nil }
    await report(offer.obstacle)
    return offer
  }

  /// "Not now", or "never ask again".
  public func decline(forGood: Bool) async throws(Problem) { try await choose(forGood ? .never : .notNow) }

  @discardableResult
  public func enableDevice(_ method: DeviceMethod) async throws(Problem) -> Device {
    let account = try signedInAccount()
    let offer = await availableMethods()
    guard offer.methods.contains(method) else {
      throw Problem(.unavailable, offer.note ?? MethodOffer.noReader)
    }
    let key = try await key(of: account, policy: method == .finger ? .finger : .owner)
    let name = ThisProcess.hostName.printable
    let device: Device = try await ask(
      "POST", "devices", NewDevice(name: name.isEmpty ? "Linux" : name, method: method, jwk: key.jwk))
    try await note(account.id) {
      $0.spareKeys = ($0.spareKeys + [$0.key].compactMap { $0 }).filter { $0 != key.name }
      ($0.key, $0.device, $0.retired) = (key.name, device, nil)
    }
    try await blocking { $0.keeper.renewIdleLimit() }
    // It may be gone already.
    if let old = account.device?.id ?? account.retired { try? await revokeDevice(old) }
    try await choose(method == .finger ? .finger : .passcode)
    return device
  }

  /// Removes the registration, and then the key, which takes what using it takes. If `proof` fails, this
  /// machine can no longer sign in, and calling again removes the key.
  public func disableDevice(using proof: Proof = .finger) async throws(Problem) {
    let account = try signedInAccount()
    guard let key = account.key else { throw Problem(.notFound, "This device is not enabled.") }
    do {
      if let device = account.device?.id ?? account.retired { try await revokeDevice(device) }
    } catch {
      guard error.kind == .notFound else { throw error }
    }
    try await note(account.id) { $0.device = nil }
    do { try await biod.deleteKey(named: key, using: proof) } catch {
      guard error.kind == .notFound else { throw Problem(error) }
    }
    try await note(account.id) { $0.key = nil }
  }

  @discardableResult
  public func signInWithDevice(reason: String, using proof: Proof = .finger) async throws(Problem) -> User {
    try await signInWithDevice(as: known.all.first { $0.device != nil }, reason: reason, using: proof)
  }

  /// For a machine on which several accounts are enabled. The other form takes the one last used.
  @discardableResult
  public func signInWithDevice(email: String, reason: String, using proof: Proof = .finger)
    async throws(Problem) -> User
  {
    try await signInWithDevice(
      as: known.all.first { $0.email == EmailAddress(email)?.text }, reason: reason, using: proof)
  }

  /// All of the account's devices.
  public func devices() async throws(Problem) -> [Device] { try await ask("GET", "devices") }

  /// Stops one from signing in, and ends its sessions.
  public func revokeDevice(_ id: String) async throws(Problem) {
    try await tell("DELETE", "devices/\(Self.pathPart(id))")
  }

  package func signInWithDevice(as account: KnownAccount?, reason: String, using proof: Proof)
    async throws(Problem) -> User
  {
    try await signingIn(awaiting: {
      guard let account, let device = account.device?.id, let key = account.key else {
        throw Problem.unknownDevice
      }
      var answer: DeviceProof?
      do {
        let challenge: [String: String] = try await blocking {
          try $0.link.call("POST", "challenges", ["device": device])
        }
        // The audience is the address that we have dialled, never one that the server names. A server that
        // passes on another's challenge gets a statement that the other refuses.
        let statement = try await biod.sign(
          nonce: challenge["nonce"] ?? "", audience: link.origin.description, key: key, reason: reason,
          using: proof)
        answer = DeviceProof(device: device, statement: statement)
        return try await blocking { [answer] in
          try $0.keeper.adopt($0.link.call("POST", "sign-in/device", answer))
        }
      } catch {
        let problem = Problem(error)
        if problem.description == MethodOffer.biodFailing { obstacle.withLock { $0.waiting = .biodFailing } }
        if problem.kind == .unknownDevice {
          try await note(account.id) { ($0.device, $0.retired) = (nil, device) }
        }
        if problem.kind == .twoStepRequired, let answer {
          firstStep.withLock { $0 = (answer, account.email, .now + .seconds(80)) }
        }
        throw problem
      }
    })
  }

  /// A reset or a first proof of the email revokes this device, and then it should be offered again.
  func noticeRevocation() async {
    guard let account = try? signedInAccount(), let id = account.device?.id, let all = try? await devices(),
      !all.contains(where: { $0.id == id })
    else { return }
    try? await note(account.id) { $0.device = nil }
  }

  func signedInAccount() throws(Problem) -> KnownAccount {
    guard case .signedIn(let user, _) = keeper.current else { throw .signInRequired }
    return known.all.first { $0.id == user.id } ?? KnownAccount(id: user.id)
  }

  static func pathPart(_ id: String) throws(Problem) -> String {
    let id = id.trimmed.lowercased()
    guard !id.isEmpty, id.allSatisfy({ $0.isASCII && ($0.isLetter || $0.isNumber || $0 == "-") }) else {
      throw Problem(.notFound, "That is not an id from the list.")
    }
    return id
  }

  /// One from before if it will do, since deleting a key takes a touch.
  private func key(of account: KnownAccount, policy: Policy) async throws(Problem) -> KeyInfo {
    for name in [account.key].compactMap({ $0 }) + account.spareKeys {
      if let key = try? await biod.key(named: name), key.usable, key.policy == policy { return key }
    }
    let key: KeyInfo
    do {
      key = try await biod.createKey(named: "\(app)/account/\(randomText(bytes: 9))", policy: policy)
    } catch {
      throw error.kind == .notEnrolled ? Problem(error) : .setupFailed
    }
    try await note(account.id) { $0.spareKeys.append(key.name) }
    return key
  }

  private func choose(_ choice: MethodChoice) async throws(Problem) {
    let hasReader = await methods().methods.contains(.finger)
    try await note(signedInAccount().id) { ($0.choice, $0.hadReader) = (choice, hasReader) }
    try await tell("PUT", "account/choice", ["choice": choice])
  }

  private func note(_ id: String, _ change: @escaping @Sendable (inout KnownAccount) -> Void)
    async throws(Problem)
  {
    try await blocking { try $0.known.update(id, change) }
  }
}
