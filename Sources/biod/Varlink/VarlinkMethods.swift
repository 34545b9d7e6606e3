import BiodAuthorization
import BiodProtocol

// Which call of `Authorization` answers each method of `org.biod`.
extension VarlinkCall {
  func answer(from authority: Authority) async throws -> any Codable & Sendable {
    switch name {
    case GetStatus.name: try await authority.getStatus(parameters(), for: caller)
    case GetScreenLock.name: try authority.getScreenLock(parameters(), for: caller)
    case Verify.name: try await authority.verify(parameters(), for: caller)
    case Unlock.name: try await authority.unlock(parameters(), for: caller)
    case Enroll.name: try await authority.enroll(parameters(), for: caller)
    case DeleteFinger.name: try await authority.deleteFinger(parameters(), for: caller)
    case SetPasscode.name: try await authority.setPasscode(parameters(), for: caller)
    case SetKeyring.name: try await authority.setKeyring(parameters(), for: caller)
    case Forget.name: try await authority.forget(parameters(), for: caller)
    case Retire.name: try await authority.retire(parameters(), for: caller)
    case ImportPrint.name: try await authority.importPrint(parameters(), for: caller)
    case RemoveFprintdPrints.name: try await authority.removeFprintdPrints(parameters(), for: caller)
    case Reassign.name: try await authority.reassign(parameters(), for: caller)
    case ListChip.name: try await authority.listChip(parameters(), for: caller)
    case PruneChip.name: try await authority.pruneChip(parameters(), for: caller)
    case ClearChip.name: try await authority.clearChip(parameters(), for: caller)
    case CreateKey.name: try await authority.createKey(parameters(), for: caller)
    case ImportKey.name: try await authority.importKey(parameters(), for: caller)
    case RenameKey.name: try await authority.renameKey(parameters(), for: caller)
    case SetKey.name: try await authority.setKey(parameters(), for: caller)
    case GetKey.name: try await authority.getKey(parameters(), for: caller)
    case ListKeys.name: try await authority.listKeys(parameters(), for: caller)
    case DeleteKey.name: try await authority.deleteKey(parameters(), for: caller)
    case Sign.name: try await authority.sign(parameters(), for: caller)
    case SetSecret.name: try await authority.setSecret(parameters(), for: caller)
    case GetSecret.name: try await authority.getSecret(parameters(), for: caller)
    case DescribeSecret.name: try await authority.describeSecret(parameters(), for: caller)
    case ListSecrets.name: try await authority.listSecrets(parameters(), for: caller)
    case DeleteSecret.name: try await authority.deleteSecret(parameters(), for: caller)
    case SetPasskeyDevice.name: try await authority.setPasskeyDevice(parameters(), for: caller)
    case ListPasskeys.name: try await authority.listPasskeys(parameters(), for: caller)
    case DeletePasskey.name: try await authority.deletePasskey(parameters(), for: caller)
    case ChooseAccount.name: try await authority.chooseAccount(parameters(), for: caller)
    case ListRequests.name: try await authority.listRequests(parameters(), for: caller)
    case Pick.name: try await authority.pick(parameters(), for: caller)
    case Approve.name: try await authority.approve(parameters(), for: caller)
    case Deny.name: try await authority.deny(parameters(), for: caller)
    case ReadAudit.name: try await authority.readAudit(parameters(), for: caller)
    case ReadAuditLines.name: try await authority.readAuditLines(parameters(), for: caller)
    case PruneAudit.name: try await authority.pruneAudit(parameters(), for: caller)
    case VerifyAudit.name: try await authority.verifyAudit(parameters(), for: caller)
    case RotateMasterKey.name: try await authority.rotateMasterKey(parameters(), for: caller)
    case GetRecoveryKey.name: try await authority.getRecoveryKey(parameters(), for: caller)
    case ConfirmKeySaved.name: try await authority.confirmKeySaved(parameters(), for: caller)
    case SaveBackup.name: try await authority.saveBackup(parameters(), to: file, for: caller)
    case ListUnusableFingers.name: try await authority.listUnusableFingers(parameters(), for: caller)
    default: try await restore(with: authority) { notFound }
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
