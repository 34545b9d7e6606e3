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
  /// Whether neither the line nor the service's name chose `mode`.
  private(set) var isUnnamed: Bool
  let isNamedFprintd: Bool
  /// In milliseconds, if the administrator has set one.
  private(set) var timeout: Int64?

  /// An argument that is not understood goes to `complain`, and changes nothing.
  init(_ arguments: [Text], service: Service, isNamedFprintd: Bool, complain: (Text) -> Void) {
    let usual = service.defaultMode
    (mode, isUnnamed, self.isNamedFprintd) = (usual ?? .prompt, usual == nil, isNamedFprintd)
    takesPasscode = !isNamedFprintd
    for argument in arguments {
      let name = Text(argument.prefix { $0 != UInt8(ascii: "=") })
      let value = Text(argument.dropFirst(name.count + 1))
      // To pam_fprintd, whose arguments these also are, a negative number means no limit.
      let isNegative = value.first == UInt8(ascii: "-") && Text(value.dropFirst()).number != nil
      let number = isNegative ? Int(Int32.max) : value.number ?? 0
      if name == text("runtime"), !value.isEmpty {
        runtime = value
      } else if name == text("mode"), let chosen = Self.mode(named: value) {
        (mode, isUnnamed, takesPasscode) = (chosen, false, true)
      } else if name == text("timeout"), number > 0 {
        timeout = Int64(number) * 1000
      } else if name.isAmong("tries max-tries"), number > 0 {
        tries = UInt8(clamping: number)
      } else if name != text("debug") {
        complain(text("ignoring \"") + argument + text("\"; see pam_biod(8)"))
      }
    }
  }

  private static func mode(named name: Text) -> Mode? {
    if name == text("either") { return .either }
    if name == text("finger") { return .finger }
    if name == text("prompt") { return .prompt }
    if name == text("passcode") { return .passcode }
    return name == text("unlock") ? .unlock : nil
  }
}
