// The methods of org.biod for keys, and for the requests that wait.

package struct CreateKey: VarlinkMethod {
  package typealias Answer = KeyAnswer

  package let user: String?
  package let key: String
  package let purpose: KeyPurpose?
  package let policy: Policy?
  package let reuse: Int?

  package init(user: String?, key: String, purpose: KeyPurpose?, policy: Policy?, reuse: Int?) {
    self.user = user
    self.key = key
    self.purpose = purpose
    self.policy = policy
    self.reuse = reuse
  }
}

package struct ImportKey: VarlinkMethod {
  package typealias Answer = KeyAnswer
  package let user: String?
  package let key: String
  package let policy: Policy?
  package let reuse: Int?
  package var purpose: KeyPurpose?
  package var seed: String?
  package var sshKey: String?

  package init(user: String?, key: String, policy: Policy?, reuse: Int?) {
    (self.user, self.key, self.policy, self.reuse) = (user, key, policy, reuse)
  }
}

package struct RenameKey: VarlinkMethod {
  package typealias Answer = KeyAnswer

  package let user: String?
  package let key: String
  package let newName: String

  package init(user: String?, key: String, newName: String) {
    self.user = user
    self.key = key
    self.newName = newName
  }
}

package struct SetKey: VarlinkMethod {
  package typealias Answer = KeyAnswer

  package let user: String?
  package let proof: Proof?
  package let key: String
  package let reuse: Int?
  package let certificate: String?

  package init(user: String?, proof: Proof?, key: String, reuse: Int?, certificate: String?) {
    self.user = user
    self.proof = proof
    self.key = key
    self.reuse = reuse
    self.certificate = certificate
  }
}

package struct GetKey: VarlinkMethod {
  package typealias Answer = KeyAnswer

  package let user: String?
  package let key: String

  package init(user: String?, key: String) {
    self.user = user
    self.key = key
  }
}

package struct ListKeys: VarlinkMethod {
  package typealias Answer = KeyList

  package let user: String?

  package init(user: String?) {
    self.user = user
  }
}

package struct DeleteKey: VarlinkMethod {
  package let user: String?
  package let proof: Proof?
  package let key: String

  package init(user: String?, proof: Proof?, key: String) {
    self.user = user
    self.proof = proof
    self.key = key
  }
}

package struct Sign: VarlinkMethod {
  package typealias Answer = Signed

  package let user: String?
  package let proof: Proof?
  package let reason: String?
  package let key: String?
  package let audience: String
  package let nonce: String

  package init(user: String?, proof: Proof?, reason: String?, key: String?, audience: String, nonce: String) {
    self.user = user
    self.proof = proof
    self.reason = reason
    self.key = key
    self.audience = audience
    self.nonce = nonce
  }
}

package struct UnwrapFileKeys: VarlinkMethod {
  package typealias Answer = FileKeys
  package let user: String?
  package let proof: Proof?
  package let recipient: String
  package let stanzas: String

  package init(user: String?, proof: Proof?, recipient: String, stanzas: String) {
    (self.user, self.proof, self.recipient, self.stanzas) = (user, proof, recipient, stanzas)
  }
}

package struct EndReuse: VarlinkMethod {
  package let user: String?

  package init(user: String?) { self.user = user }
}

package struct ChooseReuse: VarlinkMethod {
  package let user: String?
  package let id: Int
  package let seconds: Int

  package init(user: String?, id: Int, seconds: Int) {
    (self.user, self.id, self.seconds) = (user, id, seconds)
  }
}

package struct ListRequests: VarlinkMethod {
  package typealias Answer = RequestList

  package let user: String?
  package let seen: Int?
  package let dialog: Bool?

  package init(user: String?, seen: Int?, dialog: Bool? = nil) {
    self.user = user
    self.seen = seen
    self.dialog = dialog
  }
}

package struct Approve: VarlinkMethod {
  package let user: String?
  package let id: Int
  package let proof: Proof

  package init(user: String?, id: Int, proof: Proof) {
    self.user = user
    self.id = id
    self.proof = proof
  }
}

package struct Deny: VarlinkMethod {
  package let user: String?
  package let id: Int

  package init(user: String?, id: Int) {
    self.user = user
    self.id = id
  }
}
