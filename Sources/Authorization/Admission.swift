import BiodAuthCore
import BiodBiometricBridge
import BiodEnrollment
import BiodPosix
import BiodProtocol

// Who may ask what of whom.
extension Authority {
  /// The owner that `caller` means, if it may act for them. A nil `name` is the caller's own user.
  func owner(named name: String?, for caller: Caller) async throws -> Owner {
    try await caller.account(named: name).owner
  }

  /// Turns a caller into a request, which says whose finger counts and whether only the password will do.
  func admit(_ caller: Caller, for name: String?, reason: String? = nil) async throws -> Request {
    let account = try await caller.account(named: name)
    let owner = account.owner
    guard (reason?.utf8.count ?? 0) <= 256 else {
      throw Refusal(.invalidInput, "Keep the reason under 256 bytes.")
    }
    stopWatcher.check()  // So that this request does not wait behind a stopped one.
    let (isAtMachine, isLidShut) = try await seat.look(at: caller.frontEnd, askingFor: owner)
    var request = Request(
      account: account,
      detail: caller.describe(reason: reason),
      caller: (caller.program, caller.pid), reason: reason?.printable,
      claimant: Claimant(
        name: caller.name, uid: caller.frontEnd.process?.realUID, isLockScreen: isLockScreen(caller)),
      passwordOnly: passwordOnly(caller, account, isAtMachine: isAtMachine).map {
        Refusal(.passwordOnly, $0)
      },
      isCallerStopped: { caller.isStopped },
      canReach: { [settings] in
        !isLidShut || $0.isExternal || settings.externalReaders.contains(Name($0.driver))
      })
    request.prompting = caller.prompting
    request.tell = { caller.report($0.progress) }
    return request
  }

  /// Any program can rename itself, so a lock screen's name gives no priority for keys or secrets.
  func isLockScreen(_ caller: Caller) -> Bool {
    switch caller.interface {
    case .pam(let service): settings.lockScreens.contains(Name(service))
    case .bus: settings.lockScreens.contains(Name(caller.program))
    case .varlink, .ssh, .ctap, .passkeyDevice: false
    }
  }

  private func passwordOnly(_ caller: Caller, _ account: Account, isAtMachine: Bool) -> String? {
    let owner = account.owner
    if passwords.isChild(caller.pid) { return "A password check takes only the password." }
    if !isAtMachine { return "Fingers and passcodes are for the person at the machine. Use your password." }
    if let refusal = account.refusal(at: clock()) { return refusal.description }
    if seat.isLoginService(caller), !seat.hasSession(owner), keyring.opening(of: owner) == .password {
      return "The first login takes the password, which opens the keyring."
    }
    // A finger must not approve enrolling another finger. A rule may have polkit ask for an administrator, so
    // this goes by who runs polkit's helper as well as by who is asked for.
    let isChanging = [owner.uid, caller.frontEnd.process?.realUID].contains {
      $0.map(pendingChanges.contains) == true
    }
    return caller.pamService == "polkit-1" && isChanging ? "Changing fingers takes the password." : nil
  }
}
