// The methods of org.biod. `org.biod.varlink` says what each does. A nil `user` is the caller.

package struct GetStatus: VarlinkMethod {
  package typealias Answer = Status
  package static let name: String = "GetStatus"

  package let user: String?

  package init(user: String?) {
    self.user = user
  }
}

package struct Verify: VarlinkMethod {
  package typealias Answer = Verified
  package static let name: String = "Verify"

  package let user: String?
  package let proof: Proof?
  package let reason: String?

  package init(user: String?, proof: Proof?, reason: String?) {
    self.user = user
    self.proof = proof
    self.reason = reason
  }
}

package struct Sign: VarlinkMethod {
  package typealias Answer = Signed
  package static let name: String = "Sign"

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

package struct Unlock: VarlinkMethod {
  package static let name: String = "Unlock"

  package let user: String?
  package let proof: Proof

  package init(user: String?, proof: Proof) {
    self.user = user
    self.proof = proof
  }
}

package struct GetKey: VarlinkMethod {
  package typealias Answer = Key
  package static let name: String = "GetKey"

  package let user: String?
  package let key: String

  package init(user: String?, key: String) {
    self.user = user
    self.key = key
  }
}

package struct Enroll: VarlinkMethod {
  package static let name: String = "Enroll"

  package let user: String?
  package let password: String?
  package let finger: Finger
  package let reader: Int?

  package init(user: String?, password: String?, finger: Finger, reader: Int?) {
    self.user = user
    self.password = password
    self.finger = finger
    self.reader = reader
  }
}

package struct DeleteFinger: VarlinkMethod {
  package typealias Answer = Deleted
  package static let name: String = "DeleteFinger"

  package let user: String?
  package let password: String?
  package let finger: Finger?

  package init(user: String?, password: String?, finger: Finger?) {
    self.user = user
    self.password = password
    self.finger = finger
  }
}

package struct SetPasscode: VarlinkMethod {
  package static let name: String = "SetPasscode"

  package let user: String?
  package let password: String?
  package let passcode: String?

  package init(user: String?, password: String?, passcode: String?) {
    self.user = user
    self.password = password
    self.passcode = passcode
  }
}

package struct Forget: VarlinkMethod {
  package typealias Answer = Deleted
  package static let name: String = "Forget"

  package let user: String?
  package let password: String?

  package init(user: String?, password: String?) {
    self.user = user
    self.password = password
  }
}

package struct ImportPrint: VarlinkMethod {
  package typealias Answer = Imported
  package static let name: String = "ImportPrint"

  package let user: String
  package let finger: Finger
  package let print: String

  package init(user: String, finger: Finger, print: String) {
    self.user = user
    self.finger = finger
    self.print = print
  }
}

package struct ListChip: VarlinkMethod {
  package typealias Answer = Chip
  package static let name: String = "ListChip"

  package let reader: Int?

  package init(reader: Int?) {
    self.reader = reader
  }
}

package struct PruneChip: VarlinkMethod {
  package static let name: String = "PruneChip"

  package let reader: Int
  package let prints: [String]

  package init(reader: Int, prints: [String]) {
    self.reader = reader
    self.prints = prints
  }
}

package struct ReadAudit: VarlinkMethod {
  package typealias Answer = AuditPage
  package static let name: String = "ReadAudit"

  package let user: String?
  package let type: String?
  package let since: Int64?
  package let until: Int64?
  package let after: Int64?

  package init(user: String?, type: String?, since: Int64?, until: Int64?, after: Int64?) {
    self.user = user
    self.type = type
    self.since = since
    self.until = until
    self.after = after
  }
}

package struct VerifyAudit: VarlinkMethod {
  package typealias Answer = AuditCheck
  package static let name: String = "VerifyAudit"

  package init() {}
}

/// How the user will show that they are there: by whichever of these is set, else by finger.
package struct Proof: Codable, Sendable {
  package var passcode: String?
  package var password: String?
  /// For a finger: which one, and how many wrong ones to allow.
  package var finger: Finger?
  package var tries: Int?

  package init(passcode: String? = nil, password: String? = nil, finger: Finger? = nil, tries: Int? = nil) {
    self.passcode = passcode
    self.password = password
    self.finger = finger
    self.tries = tries
  }
}
