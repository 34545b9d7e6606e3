/// The module's arguments, and the defaults for a service.
struct ModuleArguments {
  enum Mode {
    case either, finger, prompt, passcode, unlock
  }

  private(set) var runtime = text("/run/biod")
  private(set) var mode: Mode
  private(set) var tries: UInt8 = 3
  /// A stack that was written for pam_fprintd lets a finger skip what six digits must not.
  private(set) var takesPasscode: Bool
  /// In milliseconds, if the administrator has set one.
  private var timeout: Int64?

  /// An argument that is not understood goes to `complain`, and changes nothing.
  init(_ arguments: [Text], service: Service, isNamedFprintd: Bool, complain: (Text) -> Void) {
    mode = service.defaultMode
    takesPasscode = !isNamedFprintd
    for argument in arguments {
      let name = Text(argument.prefix { $0 != UInt8(ascii: "=") })
      let value = Text(argument.dropFirst(name.count + 1))
      // To pam_fprintd, whose arguments these also are, -1 means no limit.
      let number = value == text("-1") ? Int(Int32.max) : value.number ?? 0
      if name == text("runtime"), !value.isEmpty {
        runtime = value
      } else if name == text("mode"), let chosen = Self.mode(named: value) {
        mode = chosen
        takesPasscode = true
      } else if name == text("timeout"), number > 0 {
        timeout = Int64(number) * 1000
      } else if name.isAmong("tries max-tries"), number > 0 {
        tries = UInt8(clamping: number)
      } else if name != text("debug") {
        complain(text("ignoring \"") + argument + text("\"; see pam_biod(8)"))
      }
    }
  }

  /// When a wait for a finger that starts now ends. With no `timeout`, only one that holds up the password does.
  func fingerDeadline(holdingUpPassword: Bool) -> Int64 {
    // Enter is often pressed only to wake the screen, and the password follows.
    let usual: Int64 = mode == .prompt ? 10_000 : 30_000
    return timeout == nil && !holdingUpPassword ? .max : now() + (timeout ?? usual)
  }

  private static func mode(named name: Text) -> Mode? {
    if name == text("either") { return .either }
    if name == text("finger") { return .finger }
    if name == text("prompt") { return .prompt }
    if name == text("passcode") { return .passcode }
    return name == text("unlock") ? .unlock : nil
  }
}
