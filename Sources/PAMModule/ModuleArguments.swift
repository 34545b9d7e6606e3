/// The module's arguments, and the defaults for a service.
struct ModuleArguments {
  enum Mode {
    case either, finger, passcode, unlock
  }

  private(set) var runtime = text("/run/biod")
  private(set) var mode = Mode.finger
  private(set) var seconds: UInt16 = 30
  private(set) var tries: UInt8 = 3
  /// Whether the password is asked for beside this stack, and so does not wait for it.
  let hasPasswordBeside: Bool

  /// An argument that is not understood goes to `complain`, and changes nothing.
  init(_ arguments: [Text], service: Text, complain: (Text) -> Void) {
    hasPasswordBeside = service.isAmong("gdm-fingerprint kde-fingerprint")
    var chosen: Mode?
    for argument in arguments {
      let name = Text(argument.prefix { $0 != UInt8(ascii: "=") })
      let value = Text(argument.dropFirst(name.count + 1))
      // To pam_fprintd, whose arguments these also are, -1 means no limit.
      let number = value == text("-1") ? Int.max : value.number ?? 0
      if name == text("runtime"), !value.isEmpty {
        runtime = value
      } else if name == text("mode"), let mode = Self.mode(named: value) {
        chosen = mode
      } else if name == text("timeout"), number > 0 {
        seconds = UInt16(clamping: number)
      } else if name.isAmong("tries max-tries"), number > 0 {
        tries = UInt8(clamping: number)
      } else if name != text("debug") {
        complain(text("ignoring \"") + argument + text("\"; see pam_biod(8)"))
      }
    }
    if let chosen {
      mode = chosen
    } else if service.isAmong("sudo sudo-i su su-l login doas polkit-1 swaylock") {
      mode = .either
    } else if service.isAmong("gdm-password kde hyprlock") {
      mode = .passcode
    } else if !hasPasswordBeside {
      seconds = min(seconds, 10)
    }
  }

  private static func mode(named name: Text) -> Mode? {
    if name == text("either") { return .either }
    if name == text("finger") { return .finger }
    if name == text("passcode") { return .passcode }
    return name == text("unlock") ? .unlock : nil
  }
}
