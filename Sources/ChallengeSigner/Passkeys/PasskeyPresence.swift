import BiodAuthCore
import BiodCTAP
import BiodPresence

/// A `Presence` for passkeys: for one site's, or with no site for managing them.
package struct PasskeyPresence: ~Copyable {
  package let site: Site?
  /// The passkey that the person chose in the dialog, if they did.
  package let chosen: Passkey?
  private let presence: Presence

  package init(_ presence: consuming Presence, for site: Site?, chosen: Passkey? = nil) {
    (self.site, self.chosen) = (site, chosen)
    self.presence = presence
  }

  package var owner: Owner { presence.owner }
  var method: AuthMethod { presence.method }
}
