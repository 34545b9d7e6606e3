import BiodCTAP
import BiodEventLoop
import BiodProtocol
import Testing

@testable import BiodAuthorization

// The calls of a user's browser.
extension TestUser {
  var browser: Caller { machine.caller(name, over: .ctap) }

  @discardableResult
  func register(_ call: MakeCredential, with grant: PasskeyGrant? = nil) async throws -> Assertion {
    try await touching(as: browser) { [self] in
      try await authority.passkeys.register(call, with: grant, for: $0)
    }
  }

  /// For setting a test up: its touch is left out of `takeShown`.
  @discardableResult
  func makePasskey(
    at site: String = "example.org", for account: String = "alice", isDiscoverable: Bool = true
  )
    async throws -> Passkey
  {
    machine.clock.advance(seconds: 1)
    defer { takeShown() }
    return try await register(MakeCredential(at: site, for: account, isDiscoverable: isDiscoverable)).passkey
  }

  @discardableResult
  func signIn(_ call: GetAssertion, salts: Salts? = nil, with grant: PasskeyGrant? = nil) async throws
    -> SignIn?
  {
    try await touching(as: browser) { [self] in
      try await authority.passkeys.signIn(call, salts: salts, with: grant, for: $0)
    }
  }

  /// For the first account.
  func assertion(_ call: GetAssertion, salts: Salts? = nil, with grant: PasskeyGrant? = nil) async throws
    -> Assertion
  {
    let found = try await signIn(call, salts: salts, with: grant)
    return try #require(found).signForNextAccount()
  }

  func grant(_ permissions: Permissions, at site: String? = "example.org") async throws -> PasskeyGrant {
    let site = try site.map { try Site(id: $0) }
    return try await touching(as: browser) { [self] in
      try await authority.passkeyApproval.grantToken(permissions, at: site, to: $0)
    }
  }

  /// Each as "account at site", in alphabetical order.
  func passkeys() async throws -> [String] {
    let call = ListPasskeys(user: nil, proof: .rightPassword)
    let listed = try await authority.passkeyManagement.listPasskeys(call, for: caller).passkeys
    return listed.map { "\($0.account) at \($0.site)" }.sorted()
  }
}

/// The status that `call` ends in, or nil if it succeeds.
@Loop func status(of call: @Loop () async throws -> some Any) async throws -> CTAPError? {
  do { _ = try await call() } catch let status as CTAPError { return status }
  return nil
}
