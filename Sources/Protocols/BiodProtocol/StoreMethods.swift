// The methods of org.biod for the master key and for backups, and what they return.

package struct RotateMasterKey: VarlinkMethod {
  package typealias Answer = KeyPlace

  package init() {}
}

package struct GetRecoveryKey: VarlinkMethod {
  package typealias Answer = RecoveryKey

  package init() {}
}

package struct ConfirmKeySaved: VarlinkMethod {
  package typealias Answer = KeyPlace

  package let keyID: String
  package let backup: Int64?

  package init(keyID: String, backup: Int64? = nil) {
    self.keyID = keyID
    self.backup = backup
  }
}

package struct RestoreRecoveryKey: VarlinkMethod {
  package let key: String

  package init(key: String) {
    self.key = key
  }
}

package struct RestoreKeyFromBackup: VarlinkMethod {
  package let passphrase: String

  package init(passphrase: String) {
    self.passphrase = passphrase
  }
}

package struct SaveBackup: VarlinkMethod {
  package typealias Answer = SavedBackup
  /// How every backup starts. Its format version and a newline follow.
  package static let heading: String = "biod backup "

  package let passphrase: String

  package init(passphrase: String) {
    self.passphrase = passphrase
  }

  /// About 99 bits, in groups of letters and digits that do not look alike.
  package static func randomPassphrase() -> String {
    let alphabet = "abcdefghjkmnpqrstuvwxyz23456789"
    return (1...5).map { _ in String((1...4).compactMap { _ in alphabet.randomElement() }) }.joined(
      separator: "-")
  }
}

package struct RestoreBackup: VarlinkMethod {
  package typealias Answer = RestoredBackup

  package let passphrase: String?
  package let invalidate: Bool?

  package init(passphrase: String?, invalidate: Bool?) {
    self.passphrase = passphrase
    self.invalidate = invalidate
  }
}

package struct UndoRestore: VarlinkMethod {
  package typealias Answer = RestoredBackup

  package let folder: String?
  package let invalidate: Bool?

  package init(folder: String?, invalidate: Bool?) {
    self.folder = folder
    self.invalidate = invalidate
  }
}

package struct ListUnusableFingers: VarlinkMethod {
  package typealias Answer = UnusableFingers

  package init() {}
}

package struct KeyPlace: Codable, Sendable {
  package let masterKey: String

  package init(masterKey: String) {
    self.masterKey = masterKey
  }
}

package struct RecoveryKey: Codable, Sendable {
  package let key: String
  package let keyID: String

  package init(key: String, keyID: String) {
    self.key = key
    self.keyID = keyID
  }
}

package struct SavedBackup: Codable, Sendable {
  package let keyID: String
  package let backup: Int64

  package init(keyID: String, backup: Int64) {
    self.keyID = keyID
    self.backup = backup
  }
}

package struct RestoredBackup: Codable, Sendable {
  package let users: [RestoredUser]
  package var keptAside: String?
  package var trouble: String?

  package init(users: [RestoredUser], trouble: String?) {
    self.users = users
    self.trouble = trouble
  }
}

package struct RestoredUser: Codable, Sendable {
  package let name: String
  package let oldUID: UInt32?
  package let uid: UInt32?
  /// Whether the account was deleted or renamed after the backup.
  package var hasGone: Bool?

  package init(name: String, oldUID: UInt32?, uid: UInt32?) {
    self.name = name
    self.oldUID = oldUID
    self.uid = uid
  }
}

package struct UnusableFingers: Codable, Sendable {
  package let fingers: [UnusableFinger]

  package init(fingers: [UnusableFinger]) {
    self.fingers = fingers
  }
}

package struct UnusableFinger: Codable, Sendable {
  package let user: String
  package let finger: Finger
  package let reason: String

  package init(user: String, finger: Finger, reason: String) {
    self.user = user
    self.finger = finger
    self.reason = reason
  }
}
