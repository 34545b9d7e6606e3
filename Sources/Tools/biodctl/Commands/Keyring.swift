import BiodConsole
import BiodDaemonConsole
import BiodPosix
import BiodProtocol

extension Command {
  static let keyringSet = Command(
    name: "keyring set", syntax: "finger|password|off", summary: "Choose what opens your login keyring",
    details: """
      GNOME's keyring and KWallet open with your password, so a login by finger or passcode leaves them locked.
      With finger, biod keeps your password, sealed, and gives it to such a login. Without disk encryption,
      whoever takes the disk can then read that password. With password, your first login takes the password.
      With off, which is the default, the keyring asks when it is needed.
      """,
    examples: ["biodctl keyring set finger", "biodctl keyring set off"], operands: 1...1
  ) { run in
    guard
      let opening = run.options.operands.first.flatMap({ KeyringOpening(rawValue: $0.trimmed.lowercased()) })
    else { throw Refusal(.invalidInput, "Say finger, password or off.") }
    try run.setKeyring(opening, of: run.user)
    try run.finish(["keyring": opening.rawValue], ["The keyring \(opening.effect)."])
  }
}

extension Invocation {
  /// For the first enrolment, which has succeeded whatever comes of this.
  func offerKeyringChoice(to user: String) {
    guard isInteractive else { return }
    Descriptor.errors.show(
      """
      Your login keyring opens with your password, so a login by finger leaves it locked. If a finger is to open
      it, biod keeps your password, sealed; without disk encryption, whoever takes the disk can read it.

      """)
    let menu = [KeyringOpening.off, .password, .finger].map {
      (key: $0.rawValue, value: "The keyring \($0.effect)")
    }
    do {
      guard let opening = try choose(menu).flatMap(KeyringOpening.init), opening != .off else { return }
      try setKeyring(opening, of: user)
    } catch {
      Descriptor.errors.show("\(error)".printable + "\nTo choose later: biodctl keyring set\n")
    }
  }

  fileprivate func setKeyring(_ opening: KeyringOpening, of user: String?) throws {
    let password =
      opening == .finger ? try requireSecret("Password for \(call(GetStatus(user: user)).user)") : nil
    try call(SetKeyring(user: user, opening: opening, password: password))
  }
}
