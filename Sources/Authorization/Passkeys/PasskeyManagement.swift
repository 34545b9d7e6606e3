import BiodAuthCore
import BiodCTAP
import BiodChallengeSigner
import BiodEventLoop
import BiodPosix
import BiodProtocol

/// Listing and deleting passkeys: for biodctl and the settings window, and with a grant for a CTAP client.
@Loop package struct PasskeyManagement {
  private static let pageSize = 200

  let approver: Approver
  let approval: PasskeyApproval
  let passkeys: PasskeyStore

  /// The list says where the user has accounts, so it takes presence, as it does over CTAP.
  package func listPasskeys(_ call: ListPasskeys, for caller: Caller) async throws -> PasskeyList {
    let request = try await approver.admit(
      caller, for: call.user,
      to: Intent(sentence: Phrase("{who} wants to list your passkeys"), proof: call.proof ?? .finger))
    guard try passkeys.count(of: request.owner) > 0 else { return PasskeyList(passkeys: []) }
    _ = try await approver.presence(for: request)
    let listed = try await allPasskeys(of: request.owner).map {
      PasskeyInfo(
        id: $0.name, site: $0.site.id, account: $0.account.label, discoverable: $0.isDiscoverable,
        created: Timestamp(milliseconds: Int64($0.created)).universal)
    }
    return PasskeyList(passkeys: listed)
  }

  package func deletePasskey(_ call: DeletePasskey, for caller: Caller) async throws -> Nothing {
    let account = try await approver.account(named: call.user, for: caller)
    try passkeys.requireExisting(call.id, of: account.owner)
    let site = try passkeys.passkey(named: call.id, of: account.owner)?.site.id.printable ?? "an unknown site"
    let intent = Intent(
      sentence: Phrase("{who} wants to delete a passkey for \(site)"), proof: call.proof ?? .finger,
      item: .site(site))
    let presence = try await approver.presence(of: account, for: caller, to: intent)
    try passkeys.delete(call.id, given: PasskeyPresence(presence, for: nil), detail: caller.describe())
    return Nothing()
  }

  /// The discoverable passkeys, of one site or of all, and how many more could be made.
  package func discoverablePasskeys(atSite hash: [UInt8]?, with grant: PasskeyGrant, for caller: Caller)
    async throws -> (found: [Passkey], room: Int)
  {
    let owner = try await approver.owner(named: nil, for: caller)
    try grant.require(.manage, atSite: hash, by: owner)
    let room = try PasskeyStore.limit - passkeys.count(of: owner)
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
  package func changePasskey(
    _ id: [UInt8], to account: SiteAccount?, with grant: PasskeyGrant, for caller: Caller
  ) async throws {
    let owner = try await approver.owner(named: nil, for: caller)
    let passkey = try passkeys.passkey(id, of: owner)
    try grant.require(.manage, atSite: passkey?.site.hash, by: owner)
    guard let passkey else { throw CTAPError.noCredentials }
    try grant.lendPresence { presence in
      guard let account else {
        return try passkeys.delete(passkey.name, given: presence, detail: caller.describe())
      }
      try passkeys.rename(passkey, to: account, given: presence, detail: caller.describe())
    }
  }

  /// A security key's reset. A touch that was meant for something else must not cause it.
  package func deleteAllPasskeys(for caller: Caller) async throws {
    let presence = try await approval.presence(
      of: caller, to: Phrase("{who} wants to delete all your passkeys, for good"), at: nil,
      takingOnlyPassword: true)
    try passkeys.reset(given: presence, detail: "reset, \(caller.describe())")
  }
}
