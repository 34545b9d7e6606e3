import BiodCTAP
import BiodChallengeSigner
import BiodEventLoop
import BiodPosix
import BiodProtocol

// Listing and deleting passkeys: for biodctl and the settings window, and with a grant for a CTAP client.
extension Authority {
  private static let pageSize = 200

  package func listPasskeys(_ call: ListPasskeys, for caller: Caller) async throws -> PasskeyList {
    let (found, last) = try await passkeys.page(
      of: owner(named: call.user, for: caller), after: call.after ?? "", limit: Self.pageSize)
    let listed = found.map {
      PasskeyInfo(
        id: $0.name, site: $0.site.id, account: $0.account.label, discoverable: $0.isDiscoverable,
        created: Timestamp(milliseconds: Int64($0.created)).universal)
    }
    return PasskeyList(passkeys: listed, next: last)
  }

  package func deletePasskey(_ call: DeletePasskey, for caller: Caller) async throws -> Nothing {
    let (request, proof) = (try await admit(caller, for: call.user), call.proof ?? .finger)
    try passkeys.requireExisting(call.id, of: request.owner)
    let site = try passkeys.passkey(named: call.id, of: request.owner)?.site.id.printable ?? "an unknown site"
    try await withPresence(
      for: request, to: "delete a passkey for \(site)", by: proof, within: proof.timeLimit,
      about: Subject(.site(site)) { _ in }
    ) { [passkeys] in
      try passkeys.delete(call.id, given: PasskeyPresence($0, for: nil), detail: request.detail)
    }
    return Nothing()
  }

  /// The discoverable passkeys, of one site or of all, and how many more could be made.
  package func passkeys(atSite hash: [UInt8]?, with grant: PasskeyGrant, for caller: Caller) async throws -> (
    found: [Passkey], room: Int
  ) {
    let owner = try await owner(named: nil, for: caller)
    try grant.require(.manage, atSite: hash, by: owner)
    let room = try Passkeys.limit - passkeys.count(of: owner)
    if let hash { return (try passkeys.discoverable(atSite: hash, of: owner), room) }
    var (found, last): ([Passkey], String?) = ([], "")
    while let after = last {
      let page = try passkeys.page(of: owner, after: after, limit: Self.pageSize)
      found += page.found.filter(\.isDiscoverable)
      last = page.last
      try await giveWay()
    }
    return (found, room)
  }

  /// Deletes a passkey or, given its `account`, changes that account's names.
  package func change(
    passkey id: [UInt8], to account: SiteAccount?, with grant: PasskeyGrant, for caller: Caller
  ) async throws {
    let owner = try await owner(named: nil, for: caller)
    let passkey = try passkeys.passkey(id, of: owner)
    try grant.require(.manage, atSite: passkey?.site.hash, by: owner)
    guard let passkey else { throw CTAPError.noCredentials }
    if let account {
      return try passkeys.rename(passkey, to: account, given: grant.touch.presence, detail: caller.describe())
    }
    try passkeys.delete(passkey.name, given: grant.touch.presence, detail: caller.describe())
  }

  /// A security key's reset. A touch that was meant for something else must not cause it.
  package func deleteAllPasskeys(for caller: Caller) async throws {
    let touch = try await ask(
      caller, to: "delete all your passkeys, for good", at: nil, takingOnlyPassword: true)
    let (presence, detail) = (touch.presence, "reset, \(caller.describe())")
    let owner = try await owner(named: nil, for: caller)
    try await make(
      LongChange(
        plan: { [self] in try await steps(over: [owner]) { $0.filter { $0.kind == Passkeys.kind } } },
        step: { [passkeys] in try passkeys.reset($0.map(\.name), given: presence, detail: detail) },
        finish: { [passkeys] in try passkeys.reset(given: presence, detail: detail) }))
  }
}
