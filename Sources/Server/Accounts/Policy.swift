import BiodAuthCore
import BiodSodium

/// What the operator has set.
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
  package var providers: [ProviderRule] = []
  /// Whether a backend gets tokens from an account that has not proved an email.
  package var allowsUnverifiedTokens: Bool = true
  package var jwtAlgorithm: JWTAlgorithm = .edDSA
  /// The apps to which a mailed link's page may hand its token. Anyone can ask for a link for any app.
  package var linkSchemes: [String] = []
  package var auditDays: Int = AuditLog.usualDays
  package var hashCost: SlowHash.Cost = .interactive

  package init(origins: [Origin]) { self.origins = origins }
}

/// A setting that cannot be used, or that does not fit the state folder.
package struct BadSetting: Error, CustomStringConvertible {
  package let description: String

  package init(_ description: String) { self.description = description }
}
