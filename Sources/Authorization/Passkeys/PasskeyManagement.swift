import BiodAuthCore
import BiodCTAP
import BiodChallengeSigner
import BiodEventLoop
import BiodPosix
import BiodProtocol

// Listing and deleting passkeys: for biodctl and the settings window, and with a grant for a CTAP client.
extension Authority {
  private static let pageSize = 200

  /// The list says where the user has accounts, so it takes presence, as it does over CTAP.
  package func listPasskeys(_ call: ListPasskeys, for caller: Caller) async throws -> PasskeyList {
    let request = try await admit(
      caller, for: call.user, to: Intent(action: "list your passkeys", proof: call.proof ?? .finger))
    guard try passkeys.count(of: request.owner) > 0 else { return PasskeyList(passkeys: []) }
    _ = try await approvals.presence(for: request)
    let listed = try await allPasskeys(of: request.owner).map {
      PasskeyInfo(
        id: $0.name, site: $0.site.id, account: $0.account.label, discoverable: $0.isDiscoverable,
        created: Timestamp(milliseconds: Int64($0.created)).universal)
    }
    return PasskeyList(passkeys: listed)
  }

  package func deletePasskey(_ call: DeletePasskey, for caller: Caller) async throws -> Nothing {
    let account = try await account(named: call.user, for: caller)
    try passkeys.requireExisting(call.id, of: account.owner)
    let site = try passkeys.passkey(named: call.id, of: account.owner)?.site.id.printable ?? "an unknown site"
    let intent = Intent(
      action: "delete a passkey for \(site)", proof: call.proof ?? .finger, item: .site(site))
    let presence = try await approvals.presence(for: admission.admit(caller, for: account, to: intent))
    try passkeys.delete(call.id, given: PasskeyPresence(presence, for: nil), detail: caller.describe())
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
    return (try await allPasskeys(of: owner).filter(\.isDiscoverable), room)
  }

  private func allPasskeys(of owner: Owner) async throws -> [Passkey] {
    var (found, last): ([Passkey], String?) = ([], "")
    while let after = last {
      let page = try passkeys.page(of: owner, after: after, limit: Self.pageSize)
      found += page.found
      last = page.last
      try await giveWay()
    }
    return found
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
    try passkeys.reset(given: touch.presence, detail: "reset, \(caller.describe())")
  }
}
