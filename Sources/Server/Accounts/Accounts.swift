@_exported import BiodAccountProtocol
import BiodPosix

/// Puts the rules together, and has none of its own. They know nothing of HTTP, and each call may block.
///
/// A refusal is a `Problem`. Any other error is a failure of the database or the key, for the log.
package final class Accounts: Sendable {
  package let policy: Policy
  package let store: AccountStore
  package let access: SessionAccess
  package let grants: Grants
  package let sessions: Sessions
  package let audienceTokens: AudienceTokens
  package let invitations: Invitations
  package let registrations: Registrations
  package let devices: Devices
  package let passkeys: Passkeys
  package let passwordRules: PasswordRules
  package let passwords: Passwords
  package let links: Links
  package let identities: Identities
  package let providerSignIns: ProviderSignIns
  package let overviews: Overviews
  package let changes: ProfileChanges
  package let emailUndo: EmailUndo
  package let outbox: Outbox
  package let management: AccountManagement
  package let transfer: AccountTransfer
  package let audit: AuditManagement
  package let rotation: KeyRotation
  package let upkeep: Upkeep

  /// After a reload, it takes over what `earlier` has in memory. Calls that are under way finish under that one.
  package init(store: AccountStore, policy: Policy, after earlier: Accounts? = nil) {
    (self.store, self.policy) = (store, policy)
    let (origins, admission, providers) = (policy.origins, policy.admission, policy.providers)
    let hasher = earlier?.passwordRules.hasher ?? PasswordHasher(cost: policy.hashCost)
    let lifetimes = SessionLifetimes(
      idleSeconds: policy.idleSeconds, offlineSeconds: policy.offlineSeconds,
      recentUse: earlier?.access.lifetimes.recentUse ?? Lock(([:], nil)))
    access = SessionAccess(store: store, lifetimes: lifetimes)
    grants = Grants(
      store: store, lifetimes: lifetimes, providers: providers,
      allowsUnverified: policy.allowsUnverifiedTokens)
    sessions = Sessions(
      store: store, access: access, allowsUnverified: policy.allowsUnverifiedTokens)
    audienceTokens = AudienceTokens(
      store: store, access: access, origins: origins, algorithm: policy.jwtAlgorithm,
      allowsUnverified: policy.allowsUnverifiedTokens, lastKey: earlier?.audienceTokens.lastKey ?? Lock(nil))
    passwordRules = PasswordRules(policy: policy.passwords, serviceName: policy.name, hasher: hasher)
    invitations = Invitations(store: store, admission: admission)
    registrations = Registrations(
      store: store, access: access, grants: grants, passwordRules: passwordRules, invitations: invitations,
      admission: admission, allowsGuests: policy.allowsGuests)
    devices = Devices(store: store, access: access, grants: grants, origins: origins)
    passkeys = Passkeys(store: store, access: access, grants: grants, origins: origins, siteName: policy.name)
    passwords = Passwords(
      store: store, access: access, grants: grants, devices: devices, rules: passwordRules)
    links = Links(
      store: store, grants: grants, passwordRules: passwordRules, admission: admission, providers: providers)
    identities = Identities(access: access, grants: grants, admission: admission, providers: providers)
    providerSignIns = ProviderSignIns(store: store, access: access, identities: identities, origins: origins)
    overviews = Overviews(store: store, access: access)
    changes = ProfileChanges(store: store, access: access, links: links, admission: admission)
    (emailUndo, outbox) = (EmailUndo(store: store), Outbox(store: store))
    management = AccountManagement(store: store, lifetimes: lifetimes)
    transfer = AccountTransfer(store: store)
    audit = AuditManagement(
      store: store, days: policy.auditDays, pruning: earlier?.audit.pruning ?? Lock(.init()))
    rotation = KeyRotation(
      store: store, algorithm: policy.jwtAlgorithm,
      isIndexSound: earlier?.rotation.isIndexSound ?? Lock(false))
    upkeep = Upkeep(store: store, lifetimes: lifetimes, audit: audit, rotation: rotation)
  }
}
