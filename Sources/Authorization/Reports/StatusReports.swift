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
  let seat: Seat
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
      fingerObstacle: obstacles.finger?.phrase, fingerError: obstacles.finger?.kind,
      passcodeObstacle: obstacles.passcode?.phrase,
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

  package func waitForChange(_ call: WaitForChange, for caller: Caller) async throws -> WaitForChange.Answer {
    let owner = try await approver.owner(named: call.user, for: caller)
    let changed: @Loop () -> String? = {
      let revision = "\((try? store.audit.lastID(of: owner.name)) ?? 0) \(readers.present.map(\.number))"
      return revision == call.seen ? nil : revision
    }
    // Each commit to the store has the first of these look again.
    let waits: [@Loop () async throws -> String?] = [
      { try await seat.sessions.first { changed() } as String },
      { try await readers.first(changed) as String },
    ]
    let revision = try await firstResult(of: waits)
    return WaitForChange.Answer(revision: revision)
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
        let message =
          !earlier.isNamed(owner.name)
          ? Phrase("Fingers, keys or secrets exist under the old name \(earlier.name).")
          : earlier.isRetired
            ? Phrase("Fingers, keys or secrets exist under an earlier account of this name.")
            : Phrase(
              "Fingers, keys or secrets exist under the old uid \(earlier.uid.map(String.init) ?? "(none)").")
        let remedy =
          "If they are \(owner.name)'s, run: sudo biodctl reassign \(owner.name). To destroy them, run: "
          + "sudo biodctl forget \(owner.name) --from \(earlier.id)"
        var finding = Finding(
          subject: "account", message: message, remedy: Phrase(forTerminal: remedy), mend: .reassign)
        finding.from = earlier.id
        return finding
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
      subject: "keyring",
      message: Phrase("The password has changed, so a finger no longer opens the keyring."),
      remedy: Phrase(forTerminal: "Log in with the password once, or run: biodctl keyring set finger"),
      mend: .keyring)
  }

  private func driverFinding() -> Finding? {
    guard readers.isDriverSlowToStart else { return nil }
    return Finding(
      subject: "driver",
      message:
        Phrase(
          "A reader's driver is still starting, and may be writing firmware. Use the password meanwhile."),
      remedy:
        Phrase(
          "Leave the machine on and awake. If ten minutes change nothing, run: \("sudo systemctl kill -s KILL 'biod-drivers@*'")"
        )
    )
  }

  private func fprintdFinding(of name: String?) -> Finding? {
    let users = FprintdPrints.users(named: name)
    guard !users.isEmpty else { return nil }
    return Finding(
      subject: "prints",
      message: Phrase(
        "fprintd's unencrypted prints of \(users.abridged) are still in \(FprintdPrints.folder)."),
      remedy:
        Phrase(
          forTerminal:
            "Once they are imported, and you will not go back to fprintd, run: sudo biodctl remove-fprintd-prints"
        ), mend: .removeFprintdPrints
    )
  }
}
