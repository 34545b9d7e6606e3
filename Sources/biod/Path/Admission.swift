import AuthCore
import BiodProtocol
import BiometricBridge
import Enrollment
import EventLoop
import Posix

// Who may ask what of whom.
extension Authority {
  /// The owner that `caller` means, if it may act for them. A nil `name` is the caller's own user.
  func owner(named name: String?, for caller: Caller) throws -> Owner {
    guard let name = name ?? SystemUser.name(of: caller.uid) else {
      throw Refusal(.permissionDenied, "uid \(caller.uid) has no user name. Add it to the user database.")
    }
    guard (1...256).contains(name.utf8.count), name.printable == name else {
      throw Refusal(.invalidInput, "That is not a user name.")
    }
    let owner = Owner(name: name, uid: SystemUser.uid(named: name))
    guard caller.isPrivileged || caller.door == .bus || owner.uid == caller.uid else {
      throw Refusal(.permissionDenied, "Only root can act for another user. Use sudo.")
    }
    return owner
  }

  func admit(_ caller: Caller, for name: String?, reason: String? = nil) async throws -> Request {
    let owner = try owner(named: name, for: caller)
    guard (reason?.utf8.count ?? 0) <= 256 else {
      throw Refusal(.invalidInput, "Keep the reason under 256 bytes.")
    }
    let (isAtMachine, isLidShut) = try await seat.look(at: caller, askingFor: owner)
    return Request(
      owner: owner,
      detail: caller.describe(reason: reason),
      asker: (caller.program, caller.pid), reason: reason?.printable,
      claimant: Claimant(name: caller.name, uid: caller.process?.realUID, isLockScreen: isLockScreen(caller)),
      passwordOnly: passwordOnly(caller, owner, isAtMachine: isAtMachine).map { Refusal(.passwordOnly, $0) },
      canReach: { [settings] in !isLidShut || $0.isExternal || settings.externalReaders.contains($0.driver) })
  }

  /// A name is easily taken, so the doors that release keys and secrets give it no rights.
  func isLockScreen(_ caller: Caller) -> Bool {
    switch caller.door {
    case .pam(let service): settings.lockScreens.contains(service)
    case .bus: settings.lockScreens.contains(caller.program)
    case .varlink, .ssh: false
    }
  }

  private func passwordOnly(_ caller: Caller, _ owner: Owner, isAtMachine: Bool) -> String? {
    if passwords.isChild(caller.pid) { return "A password check takes only the password." }
    if !isAtMachine { return "Fingers and passcodes are for the person at the machine. Use your password." }
    if SystemUser.isLocked(owner.name) { return "The account is locked. Root can unlock it with passwd -u." }
    // Or a finger could approve enrolling another finger.
    if caller.service == "polkit-1", pendingChanges > 0 { return "Changing fingers takes the password." }
    return nil
  }
}
