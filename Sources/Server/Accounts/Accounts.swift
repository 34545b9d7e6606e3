@_exported import BiodAccountProtocol
import BiodAuthCore
import BiodPosix
import BiodSodium
import Dispatch

/// Who is asking, as far as the web layer knows.
package struct Requester: Sendable {
  /// The operator's commands, and the server's own upkeep.
  package static let server: Requester = Requester(address: nil)

  let address: IPAddress?
  /// An access token, not yet checked.
  let token: String?
  /// A browser's session lives in a cookie, and is never refreshed.
  let isBrowser: Bool
  /// The device that the client says it is.
  package var device: String?
  /// What an earlier sign-in gave this client, not yet checked.
  package var knownClient: String?
  /// Of the app to which a mailed link should lead.
  package var linkScheme: LinkScheme?

  package init(address: IPAddress?, token: String? = nil, isBrowser: Bool = false) {
    (self.address, self.token, self.isBrowser) = (address, token, isBrowser)
  }

  func describe(_ detail: String) -> String {
    address.map { detail.isEmpty ? "from \($0)" : "\(detail), from \($0)" } ?? detail
  }
}

/// A failure of the server's own: what to tell the user, and what to log.
package struct Breakdown: Error {
  package let problem: Problem
  package let cause: any Error
}

/// The rules for accounts, devices and sessions. They know nothing of HTTP, and each call may block.
///
/// A refusal is a `Problem`. Any other error is a failure of the database or the key, for the log.
package final class Accounts: Sendable {
  package struct Policy: Sendable {
    /// The server's address, and any other by which it is the same server. Links use the first.
    package var origins: [Origin]
    package var idleSeconds: Int32 = 300
    /// How long after its last use a session can be restored for a client that could not be heard.
    package var offlineSeconds: Int = 3600
    package var passwords: PasswordPolicy = PasswordPolicy()
    /// The service's, which makes a poor password.
    package var name: String = ""
    package var admission: Admission = .open
    package var allowsGuests: Bool = false
    /// By issuer, the names of the providers whose accounts get no mailed link unless they have a password.
    package var providersWithoutLinks: [String: String] = [:]
    /// By issuer, the providers to which the accounts that they made must return.
    package var providerReturns: [String: ProviderReturn] = [:]
    /// Whether a backend gets tokens from an account that has not proved an email.
    package var allowsUnverifiedTokens: Bool = true
    package var jwtAlgorithm: JWTAlgorithm = .edDSA
    /// The apps to which a mailed link's page may hand its token. Anyone can ask for a link for any app.
    package var linkSchemes: [String] = []
    package var auditDays: Int = AuditLog.usualDays
    package static let possibleAuditDays: ClosedRange<Int> = AuditLog.possibleDays
    package var hashCost: SlowHash.Cost = .interactive

    package init(origins: [Origin]) { self.origins = origins }
  }

  package let policy: Policy
  let store: AccountStore
  let hasher: PasswordHasher
  /// When sessions were last used, where the database has yet to hear of it.
  let recentUse: Lock<(times: [String: Timestamp], written: Timestamp?)>
  let pruning: Lock<PruningState>
  let mailQueued: DispatchSemaphore

  package init(store: AccountStore, policy: Policy) {
    (self.store, self.policy) = (store, policy)
    hasher = PasswordHasher(cost: policy.hashCost)
    (recentUse, pruning, mailQueued) = (Lock(([:], nil)), Lock(PruningState()), DispatchSemaphore(value: 0))
  }

  /// The same accounts under another policy. Calls that are under way finish under the old one.
  package init(_ old: Accounts, policy: Policy) {
    (store, self.policy, hasher) = (old.store, policy, old.hasher)
    (recentUse, pruning, mailQueued) = (old.recentUse, old.pruning, old.mailQueued)
  }
}

/// A setting that cannot be used, or that does not fit the state folder.
package struct BadSetting: Error, CustomStringConvertible {
  package let description: String

  package init(_ description: String) { self.description = description }
}
