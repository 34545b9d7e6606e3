import BiodCBOR
import BiodSodium

/// A request's proof that its client holds the token that a touch gave out.
package struct TokenProof {
  package let mac: [UInt8]
  package let version: PINProtocol

  /// Nil if the request has none.
  package init?(_ fields: Fields, mac: CBOR, version: CBOR) throws {
    _ = try fields.optional(version, \.integer)
    guard let bytes = try fields.optional(mac, \.bytes) else { return nil }
    self.mac = bytes
    self.version = bytes.isEmpty ? .one : try PINProtocol(fields.required(version, \.integer))
  }
}

/// authenticatorMakeCredential: CTAP 2.1, section 6.1.
package struct MakeCredential {
  package let clientDataHash: [UInt8]
  package let site: Site
  package let account: SiteAccount
  package let algorithm: Algorithm
  package let excluded: [[UInt8]]
  package let isDiscoverable: Bool
  package let wantsVerification: Bool
  package let wantsSecret: Bool
  package let visibility: Visibility?
  package let proof: TokenProof?

  package init(_ fields: Fields) throws {
    clientDataHash = try fields.required(1, \.bytes)
    site = try Site(fields.requiredFields(2))
    account = try SiteAccount(fields.requiredFields(3))
    guard let offered = try fields.publicKeyList(4, of: "alg", \.integer) else {
      throw CTAPError.missingParameter
    }
    excluded = try fields.publicKeyList(5, of: "id", \.bytes) ?? []
    let (extensions, options) = try (fields.optionalFields(6), fields.optionalFields(7))
    wantsSecret = try extensions.optional("hmac-secret", \.bool) == true
    visibility = try extensions.optional("credProtect", \.integer).flatMap(Visibility.init)
    isDiscoverable = try options.optional("rk", \.bool) == true
    // CTAP wants verification for a discoverable passkey. Any touch gives it, so it need not be asked for.
    wantsVerification = try options.optional("uv", \.bool) == true || isDiscoverable
    proof = try TokenProof(fields, mac: 8, version: 9)
    guard let chosen = offered.compactMap(Algorithm.init).first else { throw CTAPError.unsupportedAlgorithm }
    algorithm = chosen
    guard try options.optional("up", \.bool) != false else { throw CTAPError.invalidOption }
    guard fields[10] == nil else { throw CTAPError.invalidParameter }  // Enterprise attestation.
  }

  /// Whether it only asks for a touch. libfido2 does so at `localhost`, with no client data.
  package var isDummy: Bool { site.isDummy || site.id == "localhost" && clientDataHash == sha256([]) }
}

/// authenticatorGetAssertion: CTAP 2.1, section 6.2.
package struct GetAssertion {
  package let site: Site
  package let clientDataHash: [UInt8]
  /// Nil asks for the site's discoverable passkeys.
  package let allowed: [[UInt8]]?
  package let wantsPresence: Bool
  package let wantsVerification: Bool
  /// The extension hmac-secret's input, still encrypted.
  package let secretRequest: Fields?
  package let proof: TokenProof?

  package init(_ fields: Fields) throws {
    site = try Site(id: fields.required(1, \.text))
    clientDataHash = try fields.required(2, \.bytes)
    allowed = fields[3] == .array([]) ? nil : try fields.publicKeyList(3, of: "id", \.bytes)
    let options = try fields.optionalFields(5)
    secretRequest = try fields.optionalFields(4)["hmac-secret"].map(Fields.init)
    wantsPresence = try options.optional("up", \.bool) != false
    wantsVerification = try options.optional("uv", \.bool) == true
    proof = try TokenProof(fields, mac: 6, version: 7)
    guard options["rk"] == nil, wantsPresence || secretRequest == nil else {
      throw CTAPError.unsupportedOption
    }
  }

  /// Whether OpenSSH has something to be signed. It looks for a key with 32 zero bytes as the client data.
  /// Older versions give those as the hash, or have empty client data.
  package var isSSHSigning: Bool {
    let zeros = [UInt8](repeating: 0, count: 32)
    let probes = [sha256(zeros), zeros, sha256([])]
    return site.id.utf8.starts(with: "ssh:".utf8) && !probes.contains(clientDataHash)
  }

  /// The status that says, with no touch, that no passkey fits. Except after a probe, Chromium takes
  /// `noCredentials` for a touch, and cancels the other keys. OpenSSH and systemd go on at nothing else.
  package var miss: CTAPError { wantsPresence && site.isWebsite ? .invalidCredential : .noCredentials }
}

/// What a token may be used for: CTAP 2.1, section 6.5.5.7.
package struct Permissions: OptionSet, Sendable {
  package static let register = Permissions(rawValue: 1)
  package static let signIn = Permissions(rawValue: 2)
  package static let manage = Permissions(rawValue: 4)
  /// Enrolling, large blobs and configuration.
  package static let unsupported = Permissions(rawValue: 0x38)

  package let rawValue: Int

  package init(rawValue: Int) { self.rawValue = rawValue }
}
