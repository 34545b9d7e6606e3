import BiodAuthCore
import BiodBiometricBridge
import BiodEnrollment
import BiodPosix
import BiodProtocol

// Who may ask what of whom.
extension Authority {
  func owner(named name: String?, for caller: Caller) throws -> Owner {
    try Self.owner(named: name, for: caller)
  }

  /// The owner that `caller` means, if it may act for them. A nil `name` is the caller's own user.
  static func owner(named name: String?, for caller: Caller) throws -> Owner {
    guard let name = name ?? SystemUser.name(of: caller.uid) else {
      throw Refusal(
        .permissionDenied, "uid \(caller.uid) has no user name in UTF-8. Give it one in the user database.")
    }
    guard (1...256).contains(name.utf8.count), name.printable == name else {
      throw Refusal(.invalidInput, "That is not a user name.")
    }
    let owner = Owner(named: name)
    guard caller.isPrivileged || caller.interface == .bus || owner.uid == caller.uid else {
      throw Refusal(.permissionDenied, "Only root can act for another user. Use sudo.")
    }
    return owner
  }

  /// Turns a caller into a request, which says whose finger counts and whether only the password will do.
  func admit(_ caller: Caller, for name: String?, reason: String? = nil) async throws -> Request {
    let owner = try owner(named: name, for: caller)
    guard (reason?.utf8.count ?? 0) <= 256 else {
      throw Refusal(.invalidInput, "Keep the reason under 256 bytes.")
    }
    stopWatcher.check()  // So that this request does not wait behind a stopped one.
    let (isAtMachine, isLidShut) = try await seat.look(at: caller.frontEnd, askingFor: owner)
    var request = Request(
      owner: owner,
      detail: caller.describe(reason: reason),
      caller: (caller.program, caller.pid), reason: reason?.printable,
      claimant: Claimant(
        name: caller.name, uid: caller.frontEnd.process?.realUID, isLockScreen: isLockScreen(caller)),
      passwordOnly: passwordOnly(caller, owner, isAtMachine: isAtMachine).map { Refusal(.passwordOnly, $0) },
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

  private func passwordOnly(_ caller: Caller, _ owner: Owner, isAtMachine: Bool) -> String? {
    if passwords.isChild(caller.pid) { return "A password check takes only the password." }
    if !isAtMachine { return "Fingers and passcodes are for the person at the machine. Use your password." }
    if SystemUser.isLocked(owner.name) { return "The account is locked. Root can unlock it with passwd -u." }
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
