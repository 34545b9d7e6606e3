// What the methods of org.biod return. `org.biod.varlink` says what each field means.

package struct Status: Codable, Sendable {
  package let user: String
  package let readers: [ReaderStatus]
  package let fingers: [Finger]
  package let passcode: Bool
  package let lockedOut: Bool
  package let fingerObstacle: Phrase?
  package let fingerError: Refusal.Kind?
  package let passcodeObstacle: Phrase?
  package let keyring: KeyringOpening
  package let passkeyDevice: Bool
  package let changesNeedPassword: Bool
  package let masterKey: String
  package let problems: [String]
  package let findings: [Finding]
  package var lastBackup: String?
  package var stateFolder: String?

  package init(
    user: String, readers: [ReaderStatus], fingers: [Finger], passcode: Bool, lockedOut: Bool,
    fingerObstacle: Phrase?, fingerError: Refusal.Kind?, passcodeObstacle: Phrase?, keyring: KeyringOpening,
    passkeyDevice: Bool, changesNeedPassword: Bool,
    masterKey: String, problems: [String], findings: [Finding]
  ) {
    self.user = user
    self.readers = readers
    self.fingers = fingers
    self.passcode = passcode
    self.lockedOut = lockedOut
    self.fingerObstacle = fingerObstacle
    self.fingerError = fingerError
    self.passcodeObstacle = passcodeObstacle
    self.keyring = keyring
    self.passkeyDevice = passkeyDevice
    self.changesNeedPassword = changesNeedPassword
    self.masterKey = masterKey
    self.problems = problems
    self.findings = findings
  }
}

package struct ReaderStatus: Codable, Sendable {
  package let number: Int
  package let name: String
  package let driver: String
  package let usb: String?
  package let scanType: String
  package let storesPrints: Bool
  package let underShutLid: Bool
  package let fingers: [Finger]

  package init(
    number: Int, name: String, driver: String, usb: String?, scanType: String, storesPrints: Bool,
    underShutLid: Bool, fingers: [Finger]
  ) {
    self.number = number
    self.name = name
    self.driver = driver
    self.usb = usb
    self.scanType = scanType
    self.storesPrints = storesPrints
    self.underShutLid = underShutLid
    self.fingers = fingers
  }
}

package struct Verified: Codable, Sendable {
  package let user: String
  package let method: String

  package init(user: String, method: String) {
    self.user = user
    self.method = method
  }
}

package struct Reassigned: Codable, Sendable {
  package let from: String

  package init(from: String) {
    self.from = from
  }
}

package struct RemovedPrints: Codable, Sendable {
  package let users: [String]

  package init(users: [String]) {
    self.users = users
  }
}

/// One thing that was looked at. It is well if there is no remedy.
package struct Finding: Codable, Equatable, Sendable {
  /// One of biod's own commands, for which a window can have a button.
  package enum Mend: String, Codable, Sendable {
    case enroll, unlock, passcode, keyring, backup, restart, reassign, removeFprintdPrints, pruneAudit
  }

  package let subject: String
  package let message: Phrase
  package let remedy: Phrase?
  package let mend: Mend?
  /// For `reassign`: the earlier account, as UID:NAME.
  package var from: String?

  package init(subject: String, message: Phrase, remedy: Phrase? = nil, mend: Mend? = nil) {
    (self.subject, self.message, self.remedy, self.mend) = (subject, message, remedy, mend)
  }
}

package struct Deleted: Codable, Sendable {
  package let found: Bool
  package let leftOnChip: Int
  /// The past accounts whose items stay.
  package var keptUnder: [String]?

  package init(found: Bool = true, leftOnChip: Int) {
    self.found = found
    self.leftOnChip = leftOnChip
  }
}

package struct Imported: Codable, Sendable {
  package let isNew: Bool

  package init(isNew: Bool) {
    self.isNew = isNew
  }
}

package struct Chip: Codable, Sendable {
  package let prints: [ChipPrint]

  package init(prints: [ChipPrint]) {
    self.prints = prints
  }
}

package struct ChipPrint: Codable, Sendable {
  package let id: String
  package let reader: Int
  package let label: String
  package let user: String?
  package let finger: Finger?

  package init(id: String, reader: Int, label: String, user: String?, finger: Finger?) {
    self.id = id
    self.reader = reader
    self.label = label
    self.user = user
    self.finger = finger
  }
}
