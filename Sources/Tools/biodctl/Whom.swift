import BiodConsole
import BiodPosix
import BiodProtocol

// People put sudo before a command from habit, and seldom want the finger or the key to be root's.
extension Invocation {
  private static let changingCredentials: Set<String> = [
    "enroll", "delete", "passcode set", "passcode remove", "keyring set", "key create", "key import",
    "secret set", "secret import", "passkey enable", "passkey disable",
  ]

  /// Who became root through sudo, run0 (which sets sudo's variables), doas or pkexec.
  static var userBehindRoot: String? {
    guard ThisProcess.effectiveUID == 0 else { return nil }
    let names = [
      ThisProcess.environment("SUDO_USER"), ThisProcess.environment("DOAS_USER"),
      ThisProcess.environment("PKEXEC_UID").flatMap { UInt32($0) }.flatMap(SystemUser.name),
    ]
    return names.compactMap { $0 }.first { SystemUser.uid(named: $0) ?? 0 != 0 }
  }

  /// With no terminal to ask at, root means root.
  func askingWhom(before command: String) throws -> Invocation {
    guard Self.changingCredentials.contains(command), user == nil, isInteractive,
      let person = Self.userBehindRoot
    else { return self }
    let root = SystemUser.name(of: 0) ?? "root"
    say("You are running this as root. Whom is it for?")
    guard let chosen = try choose([person, root].map { ($0, $0.printable) }) else {
      throw Refusal(.permissionDenied, "Nothing was changed.")
    }
    var run = self
    run.user = chosen
    return run
  }
}
