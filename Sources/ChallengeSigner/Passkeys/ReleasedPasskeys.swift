import BiodAuthCore
import BiodCTAP

/// The passkeys that one presence has released. Each signs once, in order.
package final class ReleasedPasskeys {
  private let store: PasskeyStore
  private let owner: Owner
  private let presence: PasskeyPresence?
  private let detail: AuditDetail
  private var rest: Slice<PasskeyIDs>

  /// With no `presence`, each signature is by a key that is thrown away.
  package init(
    _ ids: Slice<PasskeyIDs>, of owner: Owner, in store: PasskeyStore,
    given presence: consuming PasskeyPresence?,
    detail: AuditDetail
  ) {
    (rest, self.owner, self.store, self.detail) = (ids, owner, store, detail)
    self.presence = presence
  }

  package var count: Int { rest.count }

  package func signWithNext(_ data: AuthenticatorData, _ clientDataHash: [UInt8], salts: Salts?) throws
    -> Assertion
  {
    guard let id = rest.popFirst() else { throw CTAPError.notAllowed }
    guard let passkey = try store.passkey(id, of: owner) else { throw CTAPError.noCredentials }
    let secret =
      switch presence {
      case .some(let presence): try store.secret(of: passkey, given: presence, detail: detail)
      case .none: try PasskeySecret.makeKeyPair(passkey.algorithm).secret
      }
    return try secret.sign(data, clientDataHash, as: passkey, salts: salts)
  }
}
