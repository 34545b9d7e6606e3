import Posix

/// The types of event in the audit log. The raw values are public.
package enum AuditType: String, CaseIterable, Sendable {
  case login = "login_succeeded"
  case signed = "statement_signed"
  case abandoned = "request_abandoned"
  case denied = "request_denied"
  case refused = "request_refused"
  case wrongFinger = "invalid_finger"
  case wrongPasscode = "invalid_passcode"
  case wrongPassword = "invalid_password"
  case lockedOut = "locked_out"
  case unlocked = "unlocked"
  case fingerEnrolled = "finger_enrolled"
  case fingerDeleted = "finger_deleted"
  case passcodeSet = "passcode_set"
  case passcodeRemoved = "passcode_removed"
  case keyCreated = "key_created"
  case keyDeleted = "key_deleted"
  case sshSigned = "ssh_signed"
  case secretStored = "secret_stored"
  case secretReleased = "secret_released"
  case secretDeleted = "secret_deleted"
  case itemsInvalidated = "items_invalidated"
  case masterKeyRotated = "master_key_rotated"
  case recoveryKeySaved = "recovery_key_saved"
  case recoveryKeyRestored = "recovery_key_restored"
  case userForgotten = "user_forgotten"
  case chipPruned = "chip_pruned"
  case tampering = "security_alert_tampering"
}

package struct AuditEvent: Sendable {
  package let id: Int64
  package let time: Timestamp
  package let type: String
  package let user: String
  /// The reader or key concerned, or empty.
  package let device: String
  /// Nil if the entry, or the one before it, was tampered with.
  package internal(set) var detail: String?
}

/// Which events to read. They come in time order, a page at a time.
package struct AuditQuery: Sendable {
  package var user: String?
  package var type: AuditType?
  package var since: Timestamp?
  package var until: Timestamp?
  /// The id of the last event of the page before.
  package var after: Int64?

  package init() {}
}
