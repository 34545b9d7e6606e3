import BiodAuthCore
import BiodBiometricBridge
import BiodChallengeSigner
import BiodEventLoop
import BiodPosix
import BiodPresence
import BiodProtocol

/// Turns a caller's intent into a request: which methods it takes, where it is shown, and for how long.
@Loop final class Admission {
  /// The caller's uid for each question about a change of fingers that polkit has yet to answer.
  var pendingChanges: [UInt32] = []
  private(set) var unnamedServices = UnnamedServices()
  private let settings: DaemonSettings
  private let seat: Seat
  private let passwords: SystemPassword
  private let keyring: LoginKeyring
  private let pending: PendingRequests
  private let clock: () -> Timestamp
  private var lastID = 0

  init(
    settings: DaemonSettings, seat: Seat, passwords: SystemPassword, keyring: LoginKeyring,
    pending: PendingRequests,
    clock: @escaping () -> Timestamp
  ) {
    (self.settings, self.seat, self.passwords) = (settings, seat, passwords)
    (self.keyring, self.pending, self.clock) = (keyring, pending, clock)
  }

  /// `account` is from `Caller.account`, which has checked that the caller may act for that user.
  func admit(_ caller: Caller, for account: Account, to intent: Intent) async throws -> Request {
    guard (intent.reason?.utf8.count ?? 0) <= 256 else {
      throw Refusal(.invalidInput, "Keep the reason under 256 bytes.")
    }
    if let served = caller.served { try await seat.look(at: served) }
    let isLidShut = try await seat.look(at: caller.frontEnd)
    let (owner, standing) = (account.owner, standing(of: caller, for: account))
    let place = intent.place(for: caller, of: owner, isLockScreen: settings.isLockScreen(caller))
    if place == .lockScreen, seat.isAtMachine(caller, for: owner) { seat.noteLockScreen(caller, of: owner) }
    if settings.takesOnlyPassword(caller) { unnamedServices.note(caller, askingFor: owner) }
    let (refused, isTouch) = (intent.refusedMethods, intent.proof.touch != nil)
    let session =
      caller.isForwarded || caller.served != nil || intent.item == nil ? nil : seat.loginSession(of: caller)
    let windows = session.map { self.windows(for: intent, of: caller, in: $0, askingFor: owner) } ?? []
    let shown = describe(intent, of: caller, at: place, standing, refusing: refused, opens: !windows.isEmpty)
    let deadline = intent.deadline(for: caller, at: place, isApprovable: shown.approvable)
    return Request(
      proof: intent.proof, refusedMethods: refused, standing: standing,
      lookAgain: { [self] in
        try await lookAgain(at: caller, for: owner, isPatient: place == .lockScreen && isTouch)
      },
      claimant: intent.claimant(id: shown.id, for: caller, at: place, within: deadline), deadline: deadline,
      session: session, windows: windows, pid: caller.pid, shown: shown,
      detail: caller.describe(reason: intent.reason),
      isCallerStopped: { caller.isStopped },
      canReach: { [settings] in
        !isLidShut || $0.isExternal || settings.externalReaders.contains(Name($0.driver))
      },
      tell: intent.hear ?? {
        caller.report($0.progress.saying(howToPick: shown.id, at: intent.proof.touch?.prompt))
      })
  }

  private func lookAgain(at caller: Caller, for owner: Owner, isPatient: Bool) async throws
    -> Request.Standing
  {
    let account = try await Account.lookUp(owner.name)
    guard account.owner == owner else {
      throw Refusal(.notFound, "The account \(owner.name) has changed. Try again.")
    }
    // A lock screen asks for the finger only once, so a slow logind must not cost it that.
    if isPatient { try await seat.sessions.wait { true } } else { await seat.sessions.settle() }
    return standing(of: caller, for: account)
  }

  private func standing(of caller: Caller, for account: Account) -> Request.Standing {
    Request.Standing(
      account: account, passwordOnly: passwordOnly(caller, account).map { Refusal(.passwordOnly, $0) })
  }

  private func passwordOnly(_ caller: Caller, _ account: Account) -> Phrase? {
    let owner = account.owner
    if passwords.isChild(caller.pid) { return Phrase(verbatim: "A password check takes only the password.") }
    if settings.takesOnlyPassword(caller) {
      return Phrase(verbatim: "A service that biod does not know takes only the password.")
    }
    guard
      [caller.frontEnd, caller.served].allSatisfy({ $0.map { seat.isAtMachine($0, for: owner) } != false })
    else {
      return Phrase("Fingers and passcodes are for the person at the machine. Use your password.")
    }
    if let refusal = account.refusal(at: clock()) { return refusal.phrase }
    if seat.isLoginService(caller), !seat.hasSession(owner), keyring.opening(of: owner) == .password {
      return Phrase(verbatim: "The first login takes the password, which opens the keyring.")
    }
    // A finger must not approve enrolling another finger. A rule may have polkit ask for an administrator, so
    // this goes by who runs polkit's helper as well as by who is asked for.
    let isChanging = [owner.uid, caller.frontEnd.process?.realUID].contains {
      $0.map(pendingChanges.contains) == true
    }
    return caller.pamService == "polkit-1" && isChanging
      ? Phrase(verbatim: "Changing fingers takes the password.") : nil
  }

  /// The request as its user sees it, with what may be typed elsewhere in the finger's place.
  private func describe(
    _ intent: Intent, of caller: Caller, at place: Claimant.Place, _ standing: Request.Standing,
    refusing refused: [AuthMethod: Refusal], opens: Bool
  ) -> WaitingRequest {
    let isInDialog = if case .dialog = place { true } else { false }
    // With no dialog on its user's screen, a Varlink client must hear at once that no finger can answer.
    let canWait =
      caller.interface != .varlink
      || standing.passwordOnly == nil && pending.hasDialog(standing.account.owner)
    lastID += 1
    var shown = WaitingRequest(
      id: lastID, program: caller.program, pid: caller.origin.pid, action: intent.sentence.action.printable,
      sentence: intent.sentence,
      item: intent.item,
      reason: intent.reason?.printable, ownPrompt: !isInDialog,
      approvable: isInDialog && canWait && refused[.password] == nil)
    if shown.approvable { shown.methods += refused[.passcode] == nil ? [.passcode, .password] : [.password] }
    (shown.accounts, shown.ssh) = (intent.accounts, intent.ssh)
    shown.ran = caller.ran.map { WaitingRequest.Program(name: $0.program.printable, pid: $0.pid) }
    shown.longestReuse = opens ? intent.reuse.map(\.seconds).max() : nil
    shown.reuse = shown.longestReuse
    return shown
  }

  /// A request that names its finger neither uses a window nor opens one.
  private func windows(for intent: Intent, of caller: Caller, in session: String, askingFor owner: Owner)
    -> [Request.Window]
  {
    guard intent.reuse.contains(where: { $0.seconds > 0 }), intent.proof.touch?.finger == nil else {
      return []
    }
    let users = [caller.uid, owner.uid] + (session == caller.kernelSession ? [caller.loginUID] : [])
    return intent.reuse.map { Request.Window(users: users, session: session, item: $0, length: .seconds($1)) }
  }
}

extension RequestProgress {
  /// The same, but a pause says how to end it.
  func saying(howToPick id: Int, at prompt: Proof.Touch.Prompt?) -> RequestProgress {
    guard isPaused else { return self }
    let how =
      prompt == .terminal
      ? Phrase("Press Enter to listen again.") : Phrase("To listen again, run: \("biodctl approve \(id)")")
    return RequestProgress(event, phrase + how, wait: wait)
  }
}
