import BiodAuthCore
import BiodPosix
import BiodProtocol

/// What the user database said of a user, at one moment.
package struct Account: Sendable {
  package let owner: Owner
  private let shadow: SystemUser.Shadow?

  /// The database may be slow, so each look-up has a thread of its own.
  package static func lookUp(_ name: String) async throws -> Account {
    try await onOwnThread { Account(named: name) }
  }

  /// Nil if the uid has no name in UTF-8.
  package static func lookUp(uid: UInt32) async throws -> Account? {
    try await onOwnThread { SystemUser.name(of: uid).map(Account.init(named:)) }
  }

  private init(named name: String) { (owner, shadow) = (Owner(named: name), SystemUser.shadow(of: name)) }

  package var passwordHash: [UInt8]? { shadow?.passwordHash }

  /// Why nothing may stand in for this account's password, if that is so.
  package func refusal(at now: Timestamp) -> Refusal? {
    if shadow?.isLocked == true {
      return Refusal(.passwordOnly, "The account is locked. Root can unlock it with passwd -u.")
    }
    guard let day = shadow?.firstExpiredDay, now.milliseconds / 86_400_000 >= day else { return nil }
    return Refusal(.passwordOnly, "The account has expired. Root can renew it with chage.")
  }
}
