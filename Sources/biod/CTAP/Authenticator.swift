import BiodAuthorization
import BiodCBOR
import BiodCTAP
import BiodEventLoop
import BiodProtocol
import BiodSodium

/// CTAP 2.1's commands, for one connection: it decodes each, calls `Authorization`, and encodes the answer.
@Loop final class Authenticator {
  private enum Command: UInt8 {
    case makeCredential = 0x01
    case getAssertion
    case getInfo = 0x04
    case clientPIN = 0x06
    case reset, getNextAssertion
    case manageCredentials = 0x0a
    case select
    /// The same as `manageCredentials`, by the number that libfido2 uses.
    case manageCredentialsPreview = 0x41
  }

  /// What one request leaves for the next, such as the rest of an answer that comes in parts.
  enum Sequel {
    case accounts(SignIn)
    /// The subcommand that fetches each.
    case list(ArraySlice<CBOR>, subcommand: Int)
    /// No passkey fitted. `wasTouched` if the person had chosen biod all the same, by verifying for a token.
    case miss(wasTouched: Bool)
  }

  /// One request's link to the one before it and to the next. Requests on several channels may be under way.
  @Loop final class Exchange {
    let earlier: Sequel?
    var next: Sequel?

    init(after earlier: Sequel?) { self.earlier = earlier }
  }

  /// As long as a browser waits for a key.
  private static let standbyTime = Duration.seconds(600)

  let service: CTAPService
  let caller: Caller
  private var left: (sequel: Sequel, channel: UInt32)?
  private var token: (key: [UInt8], version: PINProtocol, grant: PasskeyGrant)?
  private var agreement: KeyAgreement?

  init(of service: CTAPService, for caller: Caller) { (self.service, self.caller) = (service, caller) }

  /// The status byte, and then any CBOR.
  func answer(_ request: [UInt8], on channel: UInt32) async -> [UInt8] {
    let exchange = Exchange(after: left.take().flatMap { $0.channel == channel ? $0.sequel : nil })
    defer { if let next = exchange.next { left = (next, channel) } }
    do {
      return try await [0] + (caller.repeatingAfterStops { try await run(request, exchange) }?.encoded ?? [])
    } catch {
      return [CTAPError(error).rawValue]
    }
  }

  /// The grant behind the token with which a client has made `proof` of `message`.
  func grant(shownBy proof: TokenProof, of message: [UInt8]) throws -> PasskeyGrant {
    guard let token, token.version == proof.version else { throw CTAPError.invalidToken }
    try proof.version.verify(proof.mac, of: message, key: token.key)
    return token.grant
  }

  private func run(_ request: [UInt8], _ exchange: Exchange) async throws -> CBOR? {
    guard let command = request.first.flatMap(Command.init) else { throw CTAPError.invalidCommand }
    let fields = try Fields(encoded: Array(request.dropFirst()))
    if command == .makeCredential, case .miss(let wasTouched) = exchange.earlier {
      try await refuseIfDummy(MakeCredential(fields).site, wasTouched: wasTouched)
    }
    // At a locked screen it is a key with no passkeys, so that pam_u2f goes on to another key or the password.
    if command != .getInfo, service.device.isSeatLocked(for: caller) {
      guard command == .getAssertion else { throw CTAPError.timeout }
      exchange.next = .miss(wasTouched: false)
      throw try GetAssertion(fields).miss
    }
    switch command {
    case .getInfo: return await info()
    case .clientPIN: return try await clientPIN(fields)
    case .makeCredential: return try await makeCredential(MakeCredential(fields))
    case .getAssertion: return try await getAssertion(GetAssertion(fields), exchange)
    case .getNextAssertion:
      guard case .accounts(let signIn) = exchange.earlier else { throw CTAPError.notAllowed }
      exchange.next = exchange.earlier
      return try signIn.signForNextAccount().cbor()
    case .manageCredentials, .manageCredentialsPreview: return try await manage(fields, exchange)
    case .select: try await service.approval.confirmChoiceOfKey(for: caller)
    case .reset:
      try await service.management.deleteAllPasskeys(for: caller)
      (token, agreement) = (nil, nil)
    }
    return nil
  }

  private func info() async -> CBOR {
    let options: [CBOR: CBOR] = [
      "rk": true, "up": true, "uv": .bool(await service.approval.canUsePasskeys(caller)), "plat": false,
      "credMgmt": true,
      "pinUvAuthToken": true, "makeCredUvNotRqd": true,
    ]
    let algorithms = Algorithm.allCases.map {
      CBOR.map(["alg": .integer($0.rawValue), "type": "public-key"])
    }
    // The longest id that WebAuthn allows, and as many as fit a message. Given a lower limit, Chromium would
    // leave out another key's longer id, and ask for a touch with no sign that it was for a miss.
    let (listLimit, idLimit, byFinger): (CBOR, CBOR, CBOR) = (6, 1023, 2)
    return .map([
      1: .array(["FIDO_2_0", "FIDO_2_1"]), 2: .array(["credProtect", "hmac-secret"]), 3: .bytes(aaguid),
      4: .map(options), 5: .integer(HID.sizeLimit), 6: .array([2, 1]), 7: listLimit, 8: idLimit,
      9: .array(["usb"]), 10: .array(algorithms), 0x12: byFinger,
    ])
  }

  /// After a miss, a browser registers at its dummy site so that the key blinks, and reports the miss at any answer.
  /// No finger is asked for that. Chromium would also cancel the other keys, so it gets no answer while they are
  /// still being asked. Firefox has chosen one key by then.
  private func refuseIfDummy(_ site: Site, wasTouched: Bool) async throws {
    guard site.isDummy else { return }
    if site.isChromiumsDummy, !wasTouched { try await pause(for: Self.standbyTime) }
    throw CTAPError.timeout
  }

  private func makeCredential(_ call: MakeCredential) async throws -> CBOR {
    let grant = try await grant(ifShownBy: call.proof, of: call.clientDataHash)
    return try await service.passkeys.register(call, with: grant, for: caller).asAttestation
  }

  private func getAssertion(_ call: GetAssertion, _ exchange: Exchange) async throws -> CBOR {
    let grant = try await grant(ifShownBy: call.proof, of: call.clientDataHash)
    let salts = try call.secretRequest.map { try Salts($0, keyAgreement()) }
    guard let signIn = try await service.passkeys.signIn(call, salts: salts, with: grant, for: caller) else {
      exchange.next = .miss(wasTouched: grant != nil)
      throw grant == nil ? call.miss : CTAPError.noCredentials
    }
    exchange.next = .accounts(signIn)
    return try signIn.signForNextAccount().cbor(
      count: signIn.count > 1 ? signIn.count : nil, wasChosen: signIn.wasChosen)
  }

  /// An empty proof asks only for a touch.
  private func grant(ifShownBy proof: TokenProof?, of message: [UInt8]) async throws -> PasskeyGrant? {
    guard proof?.mac.isEmpty == true else { return try proof.map { try grant(shownBy: $0, of: message) } }
    try await service.approval.confirmChoiceOfKey(for: caller)
    throw CTAPError.pinNotSet
  }

  /// There is no PIN: the passcode goes to biod's own dialog, and never to a client.
  private func clientPIN(_ fields: Fields) async throws -> CBOR {
    let (getKeyAgreement, getToken, getTriesLeft) = (2, 6, 7)
    switch try fields.required(2, \.integer) {
    case getKeyAgreement:
      _ = try PINProtocol(fields.required(1, \.integer))
      return .map([1: try keyAgreement().coseKey()])
    case getToken: return try await newToken(fields)
    // Each request has three tries, and at 0 a client would give up, though the password never runs out.
    case getTriesLeft: return .map([5: 3])
    default: throw CTAPError.invalidSubcommand
    }
  }

  private func newToken(_ fields: Fields) async throws -> CBOR {
    let version = try PINProtocol(fields.required(1, \.integer))
    let permissions = Permissions(rawValue: try fields.required(9, \.integer))
    let site = try fields.optional(10, \.text).map { try Site(id: $0) }
    let shared = try keyAgreement().secret(with: fields.requiredFields(3), version)
    guard permissions.rawValue > 0 else { throw CTAPError.invalidParameter }
    guard permissions.isDisjoint(with: .unsupported) else { throw CTAPError.unauthorizedPermission }
    let (grant, key) = (
      try await service.approval.grantToken(permissions, at: site, to: caller), randomBytes(32)
    )
    token = (key, version, grant)
    return .map([2: .bytes(try shared.encrypt(key))])
  }

  private func keyAgreement() throws -> KeyAgreement {
    let made = try agreement ?? KeyAgreement()
    agreement = made
    return made
  }
}

extension CTAPError {
  fileprivate init(_ error: any Error) {
    if let known = error as? CTAPError {
      self = known
    } else if error is CancellationError {
      self = .cancelled
    } else {
      self = Refusal(explaining: error).kind == .unavailable ? .other : .timeout
    }
  }
}
