import BiodAuthCore
import BiodBiometricBridge
import BiodBus
import BiodChallengeSigner
import BiodEnrollment
import BiodEventLoop
import BiodPosix
import BiodPresence
import BiodProtocol
import BiodStorage

/// Puts the rules together, and has none of its own. Each service is handed the subjects that it serves.
///
/// The store, the readers and the keys are internal to this module, so no service can skip admission,
/// lockout, the queue or the audit log. Start with `Logins`.
@Loop package struct Authority {
  package let logins: Logins
  package let lockScreens: LockScreens
  package let passwords: Passwords
  package let answers: Answers
  package let keys: Keys
  package let sshKeys: SSHKeys
  package let ageKeys: AgeKeys
  package let secrets: Secrets
  package let passkeys: Passkeys
  package let passkeyApproval: PasskeyApproval
  package let passkeyManagement: PasskeyManagement
  package let passkeyDevice: PasskeyDevice
  package let fingers: Fingers
  package let passcodes: Passcodes
  package let chips: ChipManagement
  package let fprintdImport: FprintdImport
  package let busUsers: BusUsers
  package let busActions: BusActions
  package let readers: ReaderHandles
  package let users: Users
  package let status: StatusReports
  package let audit: AuditReports
  package let recovery: Recovery
  package let problems: Problems = Problems()
  private let store: Store
  private let seat: Seat

  /// `passwordCheck` is the command that `SystemPassword` runs. `now` times what setting `clock` must not lengthen.
  init(
    store: Store, keyFile: MasterKeyFile, settings: DaemonSettings, passwordCheck: [String], readers: Readers,
    clock: @escaping () -> Timestamp, now: @escaping () -> ContinuousClock.Instant = { .now }
  ) {
    let (credentials, signer, keychain) = (
      CredentialStore(store: store), ChallengeSigner(store: store), Keychain(store: store)
    )
    let (keyring, passkeyStore) = (LoginKeyring(store: store), PasskeyStore(store: store))
    let (pending, windows) = (PendingRequests(), ReuseWindows(now: now))
    let seat = Seat(readers: readers, loginServices: settings.loginServices, windows: windows, clock: clock)
    let systemPassword = SystemPassword(command: passwordCheck, clock: clock)
    let checker = PresenceChecker(
      credentials: credentials, readers: readers, passwords: systemPassword, audit: store.audit, clock: clock)
    let admission = Admission(
      settings: settings, seat: seat, passwords: systemPassword, keyring: keyring, pending: pending,
      clock: clock)
    let upkeep = Upkeep(store: store, keyFile: keyFile, days: settings.auditDays, clock: clock)
    let approver = Approver(
      admission: admission, checker: checker, pending: pending, windows: windows, upkeep: upkeep,
      audit: store.audit)
    let chips = Chips(readers: readers, credentials: credentials, displaced: DisplacedPrints(store))
    let fingerItems = FingerItems(signer: signer, keychain: keychain)
    let handover = Handover(
      store: store, credentials: credentials, signer: signer, fingerItems: fingerItems, keyring: keyring,
      passkeyDevice: passkeyStore.device)
    (self.store, self.seat, self.readers, problems.all) = (
      store, seat, ReaderHandles(readers: readers), settings.problems
    )
    keyFile.onChange(seat.sessions.recheck)

    logins = Logins(
      approver: approver, checker: checker, credentials: credentials, signer: signer, keyring: keyring,
      verifier: Verifier(audience: Logins.ownAudiences + "login", clock: clock), readers: readers, seat: seat,
      settings: settings, store: store, clock: clock)
    lockScreens = LockScreens(
      approver: approver, checker: checker, logins: logins, readers: readers, seat: seat)
    passwords = Passwords(
      approver: approver, checker: checker, systemPassword: systemPassword, credentials: credentials,
      keyring: keyring)
    answers = Answers(
      approver: approver, checker: checker, pending: pending, windows: windows, queue: readers.queue)
    keys = Keys(
      approver: approver, signer: signer, credentials: credentials, audit: store.audit, clock: clock)
    sshKeys = SSHKeys(approver: approver, signer: signer, audit: store.audit)
    ageKeys = AgeKeys(approver: approver, signer: signer, audit: store.audit)
    secrets = Secrets(
      approver: approver, keychain: keychain, credentials: credentials, reads: RecentReads(now: now))
    passkeyApproval = PasskeyApproval(
      approver: approver, passkeys: passkeyStore, credentials: credentials, now: now)
    passkeys = Passkeys(
      approver: approver, approval: passkeyApproval, passkeys: passkeyStore, clock: clock, now: now)
    passkeyManagement = PasskeyManagement(
      approver: approver, approval: passkeyApproval, passkeys: passkeyStore)
    passkeyDevice = PasskeyDevice(
      approver: approver, approval: passkeyApproval, choice: passkeyStore.device, seat: seat)
    fingers = Fingers(
      approver: approver, credentials: credentials, signer: signer, items: fingerItems, readers: readers,
      chips: chips, store: store)
    passcodes = Passcodes(
      approver: approver, checker: checker, credentials: credentials, signer: signer, store: store)
    self.chips = ChipManagement(readers: readers, chips: chips, audit: store.audit)
    fprintdImport = FprintdImport(
      approver: approver, fingers: fingers, credentials: credentials, readers: readers, store: store)
    busUsers = BusUsers(approver: approver, credentials: credentials, settings: settings)
    busActions = BusActions(
      approver: approver, checker: checker, logins: logins, lockScreens: lockScreens, fingers: fingers,
      credentials: credentials)
    users = Users(
      approver: approver, handover: handover, credentials: credentials, keychain: keychain, readers: readers,
      chips: chips, upkeep: upkeep, store: store)
    status = StatusReports(
      approver: approver, checker: checker, credentials: credentials, keyring: keyring,
      passkeyDevice: passkeyStore.device, readers: readers, seat: seat, keyFile: keyFile, upkeep: upkeep,
      store: store,
      problems: problems)
    audit = AuditReports(
      approver: approver, audit: store.audit, upkeep: upkeep, gate: keyFile.gate, clock: clock)
    recovery = Recovery(
      store: store, keyFile: keyFile, upkeep: upkeep, chips: chips, credentials: credentials,
      keychain: keychain,
      localAccounts: LocalAccounts(store: store, hasGone: users.retireMissingAccount), clock: clock)
  }

  /// Opens the store in `folder`, or makes one. If the store or its key is unavailable, this calls `waiting`,
  /// and returns once they have been put back or restored. If it must wait for the TPM, it calls
  /// `unsealing` first. `drivers` gives a new `biod-drivers`.
  package static func open(
    folder: String, settings: DaemonSettings, passwordCheck: [String],
    drivers: @escaping @Loop () throws -> LinkedProcess,
    unsealing: (Unsealing) throws -> Void, waiting: (Standby) throws -> Void
  ) async throws -> Authority {
    let readers = Readers(drivers: drivers)
    let keyFile = MasterKeyFile(folder: folder, tpm: settings.tpm)
    keyFile.tidy()
    let store: Store
    do {
      store = try await keyFile.openStore(mayCreate: true) {
        try unsealing(Unsealing(store: $0, settings: settings))
      }
    } catch let fault as MasterKeyFile.Unavailable {
      let standby = Standby(keyFile: keyFile, fault: fault)
      try waiting(standby)
      store = try await standby.store()
    }
    let authority = Authority(
      store: store, keyFile: keyFile, settings: settings, passwordCheck: passwordCheck, readers: readers,
      clock: Timestamp.now)
    do { try authority.recovery.localAccounts.watch() } catch {
      authority.problems.all.append("Deleted accounts are noticed only at start-up: \(error)")
    }
    return authority
  }

  /// What `biod --hash-passphrase` does.
  package nonisolated static func hashPassphrase() throws { try Backup.hashPassphrase() }

  /// Call one of these two once it is known whether there is a system bus. Until then nobody gets a finger.
  package func followLogind(on bus: Bus) async { await seat.sessions.follow(on: bus) }

  package func doWithoutLogind() { seat.sessions.doWithoutLogind() }

  /// Stops every scan, and leaves the whole store in its main file.
  package func close() async {
    await wait(atMost: .seconds(1), for: readers.readers.close)
    try? store.flushToMainFile()
  }
}
