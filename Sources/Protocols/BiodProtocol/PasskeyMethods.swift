package struct PasskeyInfo: Codable, Equatable, Sendable {
  package let id: String
  package let site: String
  package let account: String
  package let discoverable: Bool
  package let created: String

  package init(id: String, site: String, account: String, discoverable: Bool, created: String) {
    (self.id, self.site, self.account, self.discoverable, self.created) = (
      id, site, account, discoverable, created
    )
  }
}

package struct PasskeyList: Codable, Sendable {
  package let passkeys: [PasskeyInfo]

  package init(passkeys: [PasskeyInfo]) { self.passkeys = passkeys }
}

package struct ListPasskeys: VarlinkMethod {
  package typealias Answer = PasskeyList

  package let user: String?
  package let proof: Proof?

  package init(user: String?, proof: Proof?) { (self.user, self.proof) = (user, proof) }
}

package struct DeletePasskey: VarlinkMethod {
  package let user: String?
  package let proof: Proof?
  package let id: String

  package init(user: String?, proof: Proof?, id: String) {
    (self.user, self.proof, self.id) = (user, proof, id)
  }
}

package struct SetPasskeyDevice: VarlinkMethod {
  package let user: String?
  package let enabled: Bool

  package init(user: String?, enabled: Bool) { (self.user, self.enabled) = (user, enabled) }
}

package struct ChooseAccount: VarlinkMethod {
  package let user: String?
  package let id: Int
  package let account: Int

  package init(user: String?, id: Int, account: Int) {
    (self.user, self.id, self.account) = (user, id, account)
  }
}
