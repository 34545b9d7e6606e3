import BiodAuthCore
import BiodPresence
import BiodProtocol
import BiodSodium
import FoundationEssentials

/// What opens each user's login keyring and, where that is a finger, the password that it releases.
package struct LoginKeyring {
  private struct Choice: Codable {
    let opening: KeyringOpening
    var password: String?
    /// A digest of the account's password hash at the time. Another hash means another password.
    var account: [UInt8]?
  }

  private static let (kind, name) = ("keyring", "choice")

  private let store: Store

  package init(store: Store) { self.store = store }

  package func opening(of owner: Owner) -> KeyringOpening { choice(of: owner)?.opening ?? .off }

  /// Whether the password has been changed since it was kept.
  package func isOutdated(for account: Account) -> Bool {
    choice(of: account.owner).map { isOutdated($0, for: account) } ?? false
  }

  package func needsRenewing(to password: String, for account: Account) -> Bool {
    guard let choice = choice(of: account.owner), let kept = choice.password else { return false }
    return !kept.utf8.elementsEqual(password.utf8) || isOutdated(choice, for: account)
  }

  /// `presence` is from the check of that password.
  package func keep(
    _ password: String, given presence: consuming Presence, detail: AuditDetail
  ) throws {
    let choice = Choice(
      opening: .finger, password: password, account: presence.account.passwordHash.map(sha256))
    try save(choice, for: presence.owner, detail: detail)
  }

  package func dropPassword(of owner: Owner, choosing opening: KeyringOpening, detail: AuditDetail) throws {
    try save(Choice(opening: opening), for: owner, detail: detail)
  }

  /// Call this in a transaction that audits it.
  package func removeChoice(of owner: Owner) throws {
    try store.vault.remove(for: owner, kind: Self.kind, name: Self.name)
  }

  /// The kept password, unless it is no longer the account's.
  package func release(given presence: borrowing Presence, detail: AuditDetail) throws
    -> String?
  {
    let owner = presence.owner
    guard let choice = choice(of: owner), let password = choice.password,
      !isOutdated(choice, for: presence.account)
    else { return nil }
    try store.audit.record(.keyringOpened, user: owner.name, detail: detail)
    return password
  }

  /// A record that does not open has been audited, and must cost no login.
  private func choice(of owner: Owner) -> Choice? {
    let content = try? store.vault.record(of: owner, kind: Self.kind, name: Self.name)?.content
    return content.flatMap { try? JSONDecoder().decode(Choice.self, from: Data($0)) }
  }

  private func isOutdated(_ choice: Choice, for account: Account) -> Bool {
    choice.password != nil && choice.account != account.passwordHash.map(sha256)
  }

  private func save(_ choice: Choice, for owner: Owner, detail: AuditDetail) throws {
    try store.durably {
      if choice.opening == .off {
        try removeChoice(of: owner)
      } else {
        try store.vault.put(Array(JSONEncoder().encode(choice)), for: owner, kind: Self.kind, name: Self.name)
      }
      try store.audit.record(.keyringSet, user: owner.name, detail: "\(choice.opening.rawValue), \(detail)")
    }
  }
}
