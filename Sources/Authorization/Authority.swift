import BiodAuthCore
import BiodBiometricBridge
import BiodBus
import BiodChallengeSigner
import BiodEnrollment
import BiodEventLoop
import BiodPosix

/// The one way to a yes. A service names its `Caller`, and calls this.
///
/// The store, the readers and the keys are internal to this module, so no service can skip admission,
/// lockout, the queue or the audit log. The calls are extensions, a file for each subject: start with `Login`.
@Loop package final class Authority {
  /// Starts the audience of the daemon's own challenges. No caller can have a statement signed for one.
  static let ownAudiences = "biod:"

  /// What went wrong at start-up, for `biodctl doctor`.
  package var problems: [String]
  let store: Store
  let keyFile: MasterKeyFile
  let upkeep: Upkeep
  let settings: DaemonSettings
  let clock: () -> Timestamp
  let readers: Readers
  let seat: Seat
  let credentials: CredentialStore
  let passwords: SystemPassword
  let checker: PresenceChecker
  let signer: ChallengeSigner
  let keychain: Keychain
  let keyring: LoginKeyring
  let passkeys: Passkeys
  let verifier: Verifier
  let pending = PendingRequests()
  let admission: Admission
  let approvals: Approvals
  private(set) lazy var localAccounts = LocalAccounts(store: store, hasGone: retireMissingAccount)

  /// `passwordCheck` is the command that `SystemPassword` runs.
  init(
    store: Store, keyFile: MasterKeyFile, settings: DaemonSettings, passwordCheck: [String], readers: Readers,
    clock: @escaping () -> Timestamp
  ) {
    self.store = store
    self.keyFile = keyFile
    self.settings = settings
    self.readers = readers
    self.clock = clock
    problems = settings.problems
    let windows = ReuseWindows()
    seat = Seat(readers: readers, loginServices: settings.loginServices, windows: windows, clock: clock)
    verifier = Verifier(audience: Self.ownAudiences + "login", clock: clock)
    signer = ChallengeSigner(store: store)
    keychain = Keychain(store: store)
    keyring = LoginKeyring(store: store)
    passkeys = Passkeys(store: store)
    credentials = CredentialStore(store: store)
    passwords = SystemPassword(command: passwordCheck, clock: clock)
    checker = PresenceChecker(
      credentials: credentials, readers: readers, passwords: passwords, audit: store.audit, clock: clock)
    admission = Admission(
      settings: settings, seat: seat, passwords: passwords, keyring: keyring, pending: pending, clock: clock)
    approvals = Approvals(checker: checker, pending: pending, windows: windows, audit: store.audit)
    upkeep = Upkeep(store: store, keyFile: keyFile, days: settings.auditDays, clock: clock)
    keyFile.database.onChange = seat.sessions.recheck
    keyFile.database.afterUse = { [weak upkeep] in upkeep?.runIfDue() }
  }

  /// Opens the store in `folder`, or makes one. If the store or its key is unavailable, this calls `waiting`,
  /// and returns once they have been put back or restored. If it must wait for the TPM, it calls
  /// `unsealing` first. `drivers` gives a child that calls `runDrivers`.
  package static func open(
    folder: String, settings: DaemonSettings, passwordCheck: [String],
    drivers: @escaping @Loop () throws -> LinkedChild,
    unsealing: (Unsealing) throws -> Void, waiting: (Standby) throws -> Void
  ) async throws -> Authority {
    let readers = Readers(drivers: drivers)
    let keyFile = MasterKeyFile(folder: folder, tpm: settings.tpm)
    do { try keyFile.keptStores.tidy() } catch { log("cannot finish the last restore: \(error)") }
    try? Files.removeTree(Scratch.path(in: folder))
    let store: Store
    do {
      store = try await keyFile.openStore(mayCreate: true) {
        try unsealing(Unsealing(keyFile.database, settings: settings))
      }
    } catch let fault as MasterKeyFile.Unavailable {
      let standby = Standby(keyFile: keyFile, fault: fault)
      try waiting(standby)
      store = try await standby.store()
    }
    let authority = Authority(
      store: store, keyFile: keyFile, settings: settings, passwordCheck: passwordCheck, readers: readers,
      clock: Timestamp.now)
    do { try authority.localAccounts.watch() } catch {
      authority.problems.append("Deleted accounts are noticed only at start-up: \(error)")
    }
    return authority
  }

  /// It waits while that user's secrets and passkeys are being swept, except for a login, which reads none of them.
  func account(named name: String?, for caller: Caller) async throws -> Account {
    let account = try await caller.account(named: name)
    if caller.pamService == nil, caller.interface != .bus { try? await upkeep.sweep([account.owner]) }
    return account
  }

  /// The owner that `caller` means, if it may act for them. A nil `name` is the caller's own user.
  func owner(named name: String?, for caller: Caller) async throws -> Owner {
    try await account(named: name, for: caller).owner
  }

  func admit(_ caller: Caller, for name: String?, to intent: Intent = Intent()) async throws -> Request {
    try await admission.admit(caller, for: account(named: name, for: caller), to: intent)
  }

  /// Call one of these two once it is known whether there is a system bus. Until then nobody gets a finger.
  package func followLogind(on bus: Bus) async { await seat.sessions.follow(on: bus) }

  package func doWithoutLogind() { seat.sessions.doWithoutLogind() }

  /// Stops every scan, and leaves the whole store in its main file.
  package func close() async {
    await wait(atMost: .seconds(1), for: readers.close)
    try? store.flushToMainFile()
  }
}
