import BiodAuthCore
import BiodCTAP
import BiodEnrollment
import BiodProtocol

/// A `Presence` that has been spent on passkeys: on one site's, or with no site on managing them.
package struct PasskeyPresence: Sendable {
  package let owner: Owner
  package let method: AuthMethod
  package let site: Site?

  package init(_ presence: consuming Presence, for site: Site?) {
    owner = presence.owner
    method = presence.method
    self.site = site
  }
}
