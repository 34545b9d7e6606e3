import BiodAuthorization
import BiodProtocol

// Which call of `Authorization` answers each method of `org.biod`.
extension VarlinkCall {
  func answer(from authority: Authority) async throws -> any Codable & Sendable {
    switch name {
    case GetStatus.name: try await authority.status.getStatus(parameters(), for: caller)
    case WaitForChange.name: try await authority.status.waitForChange(parameters(), for: caller)
    case GetScreenLock.name: try authority.lockScreens.getScreenLock(parameters(), for: caller)
    case Verify.name: try await authority.logins.verify(parameters(), for: caller)
    case Unlock.name: try await authority.logins.unlock(parameters(), for: caller)
    case Enroll.name: try await authority.fingers.enroll(parameters(), for: caller)
    case DeleteFinger.name: try await authority.fingers.deleteFinger(parameters(), for: caller)
    case SetPasscode.name: try await authority.passcodes.setPasscode(parameters(), for: caller)
    case SetKeyring.name: try await authority.passwords.setKeyring(parameters(), for: caller)
    case Forget.name: try await authority.users.forget(parameters(), for: caller)
    case Retire.name: try await authority.users.retire(parameters(), for: caller)
    case ImportPrint.name: try await authority.fprintdImport.importPrint(parameters(), for: caller)
    case RemoveFprintdPrints.name:
      try await authority.fprintdImport.removeFprintdPrints(parameters(), for: caller)
    case Reassign.name: try await authority.users.reassign(parameters(), for: caller)
    case ListChip.name: try await authority.chips.listChip(parameters(), for: caller)
    case PruneChip.name: try await authority.chips.pruneChip(parameters(), for: caller)
    case ClearChip.name: try await authority.chips.clearChip(parameters(), for: caller)
    case CreateKey.name: try await authority.keys.createKey(parameters(), for: caller)
    case ImportKey.name: try await authority.keys.importKey(parameters(), for: caller)
    case RenameKey.name: try await authority.keys.renameKey(parameters(), for: caller)
    case SetKey.name: try await authority.keys.setKey(parameters(), for: caller)
    case GetKey.name: try await authority.keys.getKey(parameters(), for: caller)
    case ListKeys.name: try await authority.keys.listKeys(parameters(), for: caller)
    case DeleteKey.name: try await authority.keys.deleteKey(parameters(), for: caller)
    case Sign.name: try await authority.keys.sign(parameters(), for: caller)
    case UnwrapFileKeys.name: try await authority.ageKeys.unwrapFileKeys(parameters(), for: caller)
    case SetSecretReuse.name: try await authority.secrets.setSecretReuse(parameters(), for: caller)
    case GetSecrets.name: try await authority.secrets.getSecrets(parameters(), for: caller)
    case SetSecret.name: try await authority.secrets.setSecret(parameters(), for: caller)
    case GetSecret.name: try await authority.secrets.getSecret(parameters(), for: caller)
    case DescribeSecret.name: try await authority.secrets.describeSecret(parameters(), for: caller)
    case ListSecrets.name: try await authority.secrets.listSecrets(parameters(), for: caller)
    case DeleteSecret.name: try await authority.secrets.deleteSecret(parameters(), for: caller)
    case SetPasskeyDevice.name: try await authority.passkeyDevice.setPasskeyDevice(parameters(), for: caller)
    case ListPasskeys.name: try await authority.passkeyManagement.listPasskeys(parameters(), for: caller)
    case DeletePasskey.name: try await authority.passkeyManagement.deletePasskey(parameters(), for: caller)
    case ChooseAccount.name: try await authority.answers.chooseAccount(parameters(), for: caller)
    case ChooseReuse.name: try await authority.answers.chooseReuse(parameters(), for: caller)
    case EndReuse.name: try await authority.answers.endReuse(parameters(), for: caller)
    case ListRequests.name: try await authority.answers.listRequests(parameters(), for: caller)
    case Pick.name: try await authority.answers.pick(parameters(), for: caller)
    case Approve.name: try await authority.answers.approve(parameters(), for: caller)
    case Deny.name: try await authority.answers.deny(parameters(), for: caller)
    case ReadAudit.name: try await authority.audit.readAudit(parameters(), for: caller)
    case ReadAuditLines.name: try await authority.audit.readAuditLines(parameters(), for: caller)
    case ReadHistory.name: try await authority.audit.readHistory(parameters(), for: caller)
    case PruneAudit.name: try await authority.audit.pruneAudit(parameters(), for: caller)
    case VerifyAudit.name: try await authority.audit.verifyAudit(parameters(), for: caller)
    case RotateMasterKey.name: try await authority.recovery.rotateMasterKey(parameters(), for: caller)
    case GetRecoveryKey.name: try await authority.recovery.getRecoveryKey(parameters(), for: caller)
    case ConfirmKeySaved.name: try await authority.recovery.confirmKeySaved(parameters(), for: caller)
    case SaveBackup.name: try await authority.recovery.saveBackup(parameters(), to: file, for: caller)
    case ListUnusableFingers.name: try await authority.chips.listUnusableFingers(parameters(), for: caller)
    default: try await restore(with: authority.recovery) { notFound }
    }
  }

  /// While there is no store, the only methods are those that restore one.
  func answer(from standby: Standby) async throws -> any Codable & Sendable {
    try await restore(with: standby) {
      standby.retry()
      return standby.refusal
    }
  }

  private func restore(with restorer: some Restoring, else error: () -> any Error) async throws
    -> any Codable & Sendable
  {
    switch name {
    case RestoreRecoveryKey.name: try await restorer.restoreKey(from: .recoveryKey(parameters()), for: caller)
    case RestoreKeyFromBackup.name:
      try await restorer.restoreKey(from: .backup(parameters(), file: file), for: caller)
    case RestoreBackup.name:
      try await restorer.restoreStore(from: .backup(parameters(), file: file), for: caller)
    case UndoRestore.name: try await restorer.restoreStore(from: .kept(parameters()), for: caller)
    default: throw error()
    }
  }
}
