// The methods of org.biod. `org.biod.varlink` says what each does. A nil `user` is the caller.

package struct GetStatus: VarlinkMethod {
  package typealias Answer = Status

  package let user: String?

  package init(user: String?) {
    self.user = user
  }
}

package struct Verify: VarlinkMethod {
  package typealias Answer = Verified

  package let user: String?
  package let proof: Proof?
  package let reason: String?

  package init(user: String?, proof: Proof?, reason: String?) {
    self.user = user
    self.proof = proof
    self.reason = reason
  }
}

package struct Unlock: VarlinkMethod {
  package let user: String?
  package let proof: Proof

  package init(user: String?, proof: Proof) {
    self.user = user
    self.proof = proof
  }
}

package struct Enroll: VarlinkMethod {
  package let user: String?
  package let password: String?
  package let finger: Finger
  package let reader: Int?
  package let invalidate: Bool?

  package init(user: String?, password: String?, finger: Finger, reader: Int?, invalidate: Bool?) {
    self.user = user
    self.password = password
    self.finger = finger
    self.reader = reader
    self.invalidate = invalidate
  }
}

package struct DeleteFinger: VarlinkMethod {
  package typealias Answer = Deleted

  package let user: String?
  package let password: String?
  package let finger: Finger?
  package let invalidate: Bool?

  package init(user: String?, password: String?, finger: Finger?, invalidate: Bool?) {
    self.user = user
    self.password = password
    self.finger = finger
    self.invalidate = invalidate
  }
}

package struct SetPasscode: VarlinkMethod {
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

  package let user: String?
  package let password: String?
  package let from: String?

  package init(user: String?, password: String?, from: String? = nil) {
    self.user = user
    self.password = password
    self.from = from
  }
}

package struct Retire: VarlinkMethod {
  package typealias Answer = Deleted

  package let user: String

  package init(user: String) { self.user = user }
}

package struct ImportPrint: VarlinkMethod {
  package typealias Answer = Imported

  package let user: String
  package let finger: Finger
  package let print: String
  package let invalidate: Bool?

  package init(user: String, finger: Finger, print: String, invalidate: Bool?) {
    self.user = user
    self.finger = finger
    self.print = print
    self.invalidate = invalidate
  }
}

package struct ListChip: VarlinkMethod {
  package typealias Answer = Chip

  package let reader: Int?

  package init(reader: Int?) {
    self.reader = reader
  }
}

package struct PruneChip: VarlinkMethod {
  package let reader: Int
  package let prints: [String]

  package init(reader: Int, prints: [String]) {
    self.reader = reader
    self.prints = prints
  }
}

package struct ClearChip: VarlinkMethod {
  package let reader: Int?

  package init(reader: Int?) {
    self.reader = reader
  }
}

package struct ReadAudit: VarlinkMethod {
  package typealias Answer = AuditPage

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

/// It has the parameters of `ReadAudit`.
package struct ReadAuditLines: VarlinkMethod {
  package typealias Answer = AuditLines

  private let query: ReadAudit

  package init(_ query: ReadAudit) { self.query = query }

  package init(from decoder: any Decoder) throws { query = try ReadAudit(from: decoder) }

  package func encode(to encoder: any Encoder) throws { try query.encode(to: encoder) }
}

package struct PruneAudit: VarlinkMethod {
  package typealias Answer = AuditCut

  package let before: Int64?

  package init(before: Int64?) { self.before = before }
}

package struct VerifyAudit: VarlinkMethod {
  package typealias Answer = AuditCheck

  package init() {}
}

package struct Reassign: VarlinkMethod {
  package typealias Answer = Reassigned

  package let user: String
  package let from: String?
  package let keepFingers: Bool?
  package let invalidate: Bool?

  package init(user: String, from: String?, keepFingers: Bool? = nil, invalidate: Bool?) {
    self.user = user
    self.from = from
    self.keepFingers = keepFingers
    self.invalidate = invalidate
  }
}

package struct RemoveFprintdPrints: VarlinkMethod {
  package typealias Answer = RemovedPrints

  package let user: String?
  package let invalidate: Bool?

  package init(user: String?, invalidate: Bool?) {
    self.user = user
    self.invalidate = invalidate
  }
}

package struct WaitForChange: VarlinkMethod {
  package struct Answer: Codable, Sendable {
    package let revision: String

    package init(revision: String) { self.revision = revision }
  }

  package let user: String?
  package let seen: String?

  package init(user: String?, seen: String?) { (self.user, self.seen) = (user, seen) }
}

package struct ReadHistory: VarlinkMethod {
  package typealias Answer = History

  package let user: String?
  package let before: Int64?

  package init(user: String?, before: Int64?) { (self.user, self.before) = (user, before) }
}
