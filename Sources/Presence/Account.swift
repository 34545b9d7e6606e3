import BiodAuthCore
import BiodEventLoop
import BiodPosix
import BiodProtocol

/// What the user database said of a user, at one moment. The database may be slow, so it is asked on another thread.
package struct Account: Sendable {
  package let owner: Owner
  private let shadow: SystemUser.Shadow?

  @Loop package static func lookUp(_ name: String) async throws -> Account {
    let recent = RecentAccounts.current
    if let known = recent.byName[Name(name)] { return known }
    let account = try await onOwnThread { Account(named: name) }
    recent.byName[Name(name)] = account
    return account
  }

  /// Nil if the uid has no name in UTF-8.
  @Loop package static func lookUp(uid: UInt32) async throws -> Account? {
    let recent = RecentAccounts.current
    if let known = recent.byUID[uid] { return known }
    let account = try await onOwnThread { SystemUser.name(of: uid).map(Account.init(named:)) }
    recent.byUID[uid] = account
    return account
  }

  private init(named name: String) { (owner, shadow) = (Owner(named: name), SystemUser.shadow(of: name)) }

  package var passwordHash: [UInt8]? { shadow?.passwordHash }

  /// Why nothing may stand in for this account's password, if that is so.
  package func refusal(at now: Timestamp) -> Refusal? {
    if shadow?.isLocked == true {
      return Refusal(.passwordOnly, Phrase("The account is locked. Root can unlock it with passwd -u."))
    }
    guard let day = shadow?.firstExpiredDay, now.milliseconds / 86_400_000 >= day else { return nil }
    return Refusal(.passwordOnly, Phrase("The account has expired. Root can renew it with chage."))
  }
}

/// The last second's answers, so that a burst of requests does not wait for a thread each time. A change to the
/// machine's own accounts ends them at once.
@Loop private final class RecentAccounts {
  private static var last: RecentAccounts?

  var byName: [Name: Account] = [:]
  var byUID: [UInt32: Account] = [:]
  private let end = ContinuousClock.now + .seconds(1)
  private let files: [FileFacts?]

  private init(files: [FileFacts?]) { self.files = files }

  static var current: RecentAccounts {
    let files = ["/etc/passwd", "/etc/shadow"].map { FileFacts(path: $0) }
    if let last, last.files == files, .now < last.end { return last }
    let fresh = RecentAccounts(files: files)
    last = fresh
    return fresh
  }
}
