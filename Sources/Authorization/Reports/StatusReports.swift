import BiodAuthCore
import BiodEnrollment
import BiodPosix
import BiodProtocol

// What `status` and `doctor` report.
extension Authority {
  package func getStatus(_ call: GetStatus, for caller: Caller) async throws -> Status {
    let request = try await admit(caller, for: call.user)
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
      passkeyDevice: try passkeys.device.isEnabled(for: request.owner),
      changesNeedPassword: !caller.isPrivileged,
      masterKey: keyFile.place.masterKey,
      problems: problems + [readers.problem].compactMap { $0 },
      findings: try await findings(for: request.account, seeingAll: caller.isPrivileged))
    status.lastBackup = try BackupMarks(store).lastTime()?.universal
    status.stateFolder = caller.isPrivileged ? Files.resolved(keyFile.folder) : nil
    return status
  }

  /// Root is `seeingAll` users' prints in fprintd's folder.
  private func findings(for account: Account, seeingAll: Bool) async throws -> [Finding] {
    let owner = account.owner
    do { try keyFile.database.requireInPlace() } catch let refusal as Refusal {
      return [
        Finding(
          subject: "store", message: "The state folder is not as biod left it.", remedy: refusal.description)
      ]
    }
    return try await [
      masterKeyFinding(), keyringFinding(for: account), fprintdFinding(of: seeingAll ? nil : owner.name),
      seeingAll ? upkeep.finding() : nil, bareKeyFinding(), driverFinding(),
      StoreContents.backupFinding(for: owner.uid == 0 ? nil : owner, in: store),
    ].compactMap { $0 } + admission.unnamedServices.findings(for: seeingAll ? nil : owner)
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

  private func bareKeyFinding() -> Finding? {
    guard keyFile.isInTPM, case let folders = keyFile.keptStores.withBareKeys, !folders.isEmpty else {
      return nil
    }
    return Finding(
      subject: "master key", message: "The TPM did not take the key of the store in \(folders.abridged).",
      remedy: "Delete that folder if you no longer need it. To try again, run: sudo systemctl restart biod")
  }

  private func masterKeyFinding() throws -> Finding? {
    let how = "sudo biodctl backup FILE, or sudo biodctl recovery-key save FILE"
    let isSaved = try store.isKeySaved()
    if keyFile.isInTPM, !isSaved {
      return Finding(
        subject: "master key",
        message:
          "The master key is in the TPM and has not been saved. A new motherboard or a cleared TPM can cost every key and secret.",
        remedy: "Run: \(how)")
    }
    if !isSaved, try store.wasAnyKeySaved() {
      return Finding(
        subject: "master key",
        message: "The master key was rotated, so the key that you saved no longer opens the store.",
        remedy: "Run: \(how)")
    }
    guard !keyFile.isInTPM, keyFile.tpm.isWanted else { return nil }
    let message =
      isSaved
      ? "The TPM did not take the master key; see: journalctl -u biod"
      : "The master key moves into the TPM once you have run: \(how)"
    return Finding(subject: "master key", message: message)
  }

  private func driverFinding() -> Finding? {
    guard readers.isDriverSlowToStart else { return nil }
    return Finding(
      subject: "driver",
      message:
        "A reader's driver is still starting, and may be writing firmware. Use the password meanwhile.",
      remedy:
        "Leave the machine on and awake. If ten minutes change nothing, run: sudo systemctl kill -s KILL biod"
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
