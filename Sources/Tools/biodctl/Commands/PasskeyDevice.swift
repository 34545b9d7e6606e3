import BiodConsole
import BiodDaemonConsole
import BiodPosix
import BiodProtocol

private let explanation = """
  For passkeys, biod appears to browsers and ssh as a USB security key. If you have a real one too, plug it in
  before Firefox asks for it, and name it to systemd-cryptenroll.
  """

extension Command {
  static let passkeyEnable = Command(
    name: "passkey enable", summary: "Let browsers and ssh use biod as a security key", details: explanation,
    examples: ["biodctl passkey enable"]
  ) { run in
    try run.finish(["passkeyDevice": true], [run.enablePasskeys(for: run.user)])
  }

  static let passkeyDisable = Command(
    name: "passkey disable", summary: "Unplug biod's security key",
    details: "Your passkeys are kept, and work again after passkey enable.",
    examples: ["biodctl passkey disable"]
  ) { run in
    try run.call(SetPasskeyDevice(user: run.user, enabled: false))
    try run.finish(["passkeyDevice": false], ["Passkeys are off. Any that you have are kept."])
  }
}

extension Invocation {
  /// For the first enrolment, which has succeeded whatever comes of this.
  func offerPasskeys(to user: String) {
    guard isInteractive else { return }
    Descriptor.errors.show(explanation + "\n")
    var news = "To turn them on later: biodctl passkey enable"
    do {
      if try agrees("Turn passkeys on?") { news = try enablePasskeys(for: user) }
    } catch {
      news = "\(error)".printable + "\n" + news
    }
    Descriptor.errors.show(news + "\n")
  }

  /// Returns what to tell the user.
  fileprivate func enablePasskeys(for user: String?) throws -> String {
    let status = try call(GetStatus(user: user))
    try call(SetPasskeyDevice(user: user, enabled: true))
    return status.fingers.isEmpty && !status.passcode
      ? "Passkeys are on, once you have a finger or a passcode. Add one with: biodctl enroll"
      : "Passkeys are on. Choose \"security key\" where a site offers one."
  }
}
