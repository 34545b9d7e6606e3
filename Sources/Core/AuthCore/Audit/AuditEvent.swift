import BiodPosix
import BiodReports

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
  case keyringSet = "keyring_set"
  case keyringOpened = "keyring_opened"
  case keyCreated = "key_created"
  case keyImported = "key_imported"
  case keyRenamed = "key_renamed"
  case keyChanged = "key_changed"
  case keyDeleted = "key_deleted"
  case sshSigned = "ssh_signed"
  case ageDecrypted = "age_decrypted"
  case passkeysEnabled = "passkeys_enabled"
  case passkeysDisabled = "passkeys_disabled"
  case passkeyCreated = "passkey_created"
  case passkeyRenamed = "passkey_renamed"
  case passkeySigned = "passkey_signed"
  case passkeyDeleted = "passkey_deleted"
  case secretStored = "secret_stored"
  case secretChanged = "secret_changed"
  case secretReleased = "secret_released"
  case secretDeleted = "secret_deleted"
  case itemsInvalidated = "items_invalidated"
  case masterKeyRotated = "master_key_rotated"
  case recoveryKeySaved = "recovery_key_saved"
  case recoveryKeyRestored = "recovery_key_restored"
  case backupSaved = "backup_saved"
  case backupRestored = "backup_restored"
  case userReassigned = "user_reassigned"
  case fprintdPrintsRemoved = "fprintd_prints_removed"
  case userForgotten = "user_forgotten"
  case chipPruned = "chip_pruned"
  case auditPruned = "audit_pruned"
  case tampering = "security_alert_tampering"

  // Only the account server records these.
  case accountCreated = "account_created"
  case registrationFailed = "registration_failed"
  case accountUpgraded = "account_upgraded"
  case accountCleared = "account_cleared"
  case accountLocked = "account_locked"
  case accountDeleted = "account_deleted"
  case accountNotFound = "account_not_found"
  case accountInvited = "account_invited"
  case invitationWithdrawn = "invitation_withdrawn"
  case signingKeyRotated = "signing_key_rotated"
  case nameChanged = "name_changed"
  case emailChanged = "email_changed"
  case emailVerified = "email_verified"
  case emailReleased = "email_released"
  case emailChangeUndone = "email_change_undone"
  case accountRecovered = "account_recovered"
  case accountImported = "account_imported"
  case accountsExported = "accounts_exported"
  case methodChosen = "method_chosen"
  case noReader = "biometric_not_available"
  case biodFailing = "biometric_temporarily_unavailable"
  case deviceAdded = "device_added"
  case deviceRevoked = "device_revoked"
  case wrongStatement = "invalid_statement"
  case passkeyAdded = "passkey_added"
  case passkeyRevoked = "passkey_revoked"
  case wrongPasskey = "invalid_passkey"
  case twoStepChanged = "two_step_changed"
  case passwordChanged = "password_changed"
  case passwordRemoved = "password_removed"
  case passwordReset = "password_reset"
  case linkRequested = "link_requested"
  case wrongLink = "invalid_link"
  case mailAbandoned = "mail_abandoned"
  case providerLinked = "provider_linked"
  case providerUnlinked = "provider_unlinked"
  case providerCancelled = "provider_cancelled"
  case providerRejected = "provider_rejected"
  case tokenRefreshed = "token_refreshed"
  case tokenReused = "refresh_token_reused"
  case sessionResumed = "session_resumed"
  case sessionRestored = "session_restored"
  case screenLocked = "screen_locked"
  case screenUnlocked = "screen_unlocked"
  case sessionExpired = "session_expired"
  case sessionRevoked = "session_revoked"
  case signedOut = "signed_out"

  package init(typed name: String) throws(Refusal) {
    guard let type = AuditType(rawValue: name.trimmed.lowercased()) else {
      let names = Self.allCases.map(\.rawValue).joined(separator: ", ")
      throw Refusal(.invalidInput, "There is no such type of event. The types are: \(names).")
    }
    self = type
  }
}

package struct AuditEvent: Sendable {
  package let id: Int64
  package let time: Timestamp
  package let type: String
  package let user: String
  /// The reader or key concerned, or empty.
  package let device: String
  /// Nil if the entry, or the one before it, was tampered with.
  package var content: [UInt8]?
}
