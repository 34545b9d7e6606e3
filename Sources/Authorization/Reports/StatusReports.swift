import BiodAuthCore
import BiodBiometricBridge
import BiodChallengeSigner
import BiodEnrollment
import BiodEventLoop
import BiodPosix
import BiodPresence
import BiodProtocol
import BiodStorage

/// What has gone wrong since the daemon started, for `biodctl doctor`.
@Loop package final class Problems {
  package var all: [String] = []
}

/// What `status` and `doctor` report.
@Loop package struct StatusReports {
  let approver: Approver
  let checker: PresenceChecker
  let credentials: CredentialStore
  let keyring: LoginKeyring
  let passkeyDevice: PasskeyDeviceChoice
  let readers: Readers
  let keyFile: MasterKeyFile
  let upkeep: Upkeep
  let store: Store
  let problems: Problems

  package func getStatus(_ call: GetStatus, for caller: Caller) async throws -> Status {
    let request = try await approver.admit(caller, for: call.user)
    try await readers.waitUntilFound()
    let stored = try credentials.of(request.owner)
    let obstacles = checker.obstacles(to: request)
    let present = readers.present.map { reader in
      ReaderStatus(
        number: reader.number, name: reader.name, driver: reader.driver, usb: reader.usbDevice?.id,
        scanType: reader.isSwipe ? "swipe" : "press", storesPrints: reader.storesPrints,
        underShutLid: !request.canReach(reader),
        fingers: stored.fingers.filter { $0.reader == reader.identity }.map(\.finger))
    }
    var status = Status(
      user: request.owner.name, readers: present,
      fingers: Finger.allCases.filter { finger in stored.fingers.contains { $0.finger == finger } },
      passcode: stored.hasPasscode, lockedOut: checker.areFingersLocked(stored),
      fingerObstacle: obstacles.finger?.description, fingerError: obstacles.finger?.kind,
      passcodeObstacle: obstacles.passcode?.description,
      keyring: keyring.opening(of: request.owner),
      passkeyDevice: try passkeyDevice.isEnabled(for: request.owner),
      changesNeedPassword: !caller.isPrivileged,
      masterKey: keyFile.place.masterKey,
      problems: problems.all + [readers.problem].compactMap { $0 },
      findings: try await findings(for: request.account, seeingAll: caller.isPrivileged))
    status.lastBackup = try BackupMarks(store).lastTime()?.universal
    status.stateFolder = caller.isPrivileged ? Files.resolved(keyFile.folder) : nil
    return status
  }

  /// Root is `seeingAll` users' prints in fprintd's folder.
  private func findings(for account: Account, seeingAll: Bool) async throws -> [Finding] {
    let owner = account.owner
    if let finding = try keyFile.folderFinding() { return [finding] }
    return try await [
      keyFile.savingFinding(for: store), keyringFinding(for: account),
      fprintdFinding(of: seeingAll ? nil : owner.name),
      seeingAll ? upkeep.finding() : nil, keyFile.bareKeyFinding(), driverFinding(),
      StoreContents.backupFinding(for: owner.uid == 0 ? nil : owner, in: store),
    ].compactMap { $0 } + approver.admission.unnamedServices.findings(for: seeingAll ? nil : owner)
      + earlierOwners(of: owner).map { earlier in
        let place =
          !earlier.isNamed(owner.name)
          ? "the old name \(earlier.name)"
          : earlier.isRetired
            ? "an earlier account of this name" : "the old uid \(earlier.uid.map(String.init) ?? "(none)")"
        return Finding(
          subject: "account", message: "Fingers, keys or secrets exist under \(place).",
          remedy:
            "If they are \(owner.name)'s, run: sudo biodctl reassign \(owner.name). To destroy them, run: "
            + "sudo biodctl forget \(owner.name) --from \(earlier.id)")
      }
  }

  /// The past owners that share this one's name or uid.
  private func earlierOwners(of owner: Owner) async throws -> [Owner] {
    let similar = try owner.uid == nil ? [] : store.vault.owners(resembling: owner)
    return try await similar.isEmpty ? [] : onOwnThread { similar.filter { !$0.mayBeCurrent } }
  }

  private func keyringFinding(for account: Account) -> Finding? {
    guard keyring.isOutdated(for: account) else { return nil }
    return Finding(
      subject: "keyring", message: "The password has changed, so a finger no longer opens the keyring.",
      remedy: "Log in with the password once, or run: biodctl keyring set finger")
  }

  private func driverFinding() -> Finding? {
    guard readers.isDriverSlowToStart else { return nil }
    return Finding(
      subject: "driver",
      message:
        "A reader's driver is still starting, and may be writing firmware. Use the password meanwhile.",
      remedy:
        "Leave the machine on and awake. If ten minutes change nothing, run: sudo systemctl kill -s KILL 'biod-drivers@*'"
    )
  }

  private func fprintdFinding(of name: String?) -> Finding? {
    let users = FprintdPrints.users(named: name)
    guard !users.isEmpty else { return nil }
    return Finding(
      subject: "prints",
      message: "fprintd's unencrypted prints of \(users.abridged) are still in \(FprintdPrints.folder).",
      remedy:
        "Once they are imported, and you will not go back to fprintd, run: sudo biodctl remove-fprintd-prints"
    )
  }
}
